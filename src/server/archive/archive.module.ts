import { Inject, Module, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import { ArchiveAnswers } from '../../archive/answers.js';
import { ArchiveDatabase, UnfitArchive } from '../../archive/database.js';
import { messageOf } from '../../contract/errors.js';
import { SettingsError } from '../../settings/environment.js';
import type { Settings } from '../../settings/service.js';
import { Shops } from '../core/shops.js';
import { SETTINGS } from '../core/tokens.js';
import { databaseIn } from './check.js';

/** Throws if PostgreSQL answers and is unfit. One that is away is only reported, since sales go on without it. */
export async function openArchive(url: string, { durability }: Settings, log: Logger): Promise<ArchiveDatabase> {
  const database = new ArchiveDatabase(url, durability === 'strict');
  try {
    await database.checkServer();
  } catch (error) {
    if (error instanceof UnfitArchive) throw new SettingsError('STOCKADE_ARCHIVE_URL cannot be used', [error.message]);
    log.error(`${messageOf(error)}. Only what needs an archived row waits for it.`);
  }
  return database;
}

/** In every role that has the archive: reads it for clients. Each shop's worker does the moving. */
@Module({})
export class ArchiveModule implements OnModuleInit, OnApplicationShutdown {
  private readonly answers: ArchiveAnswers;

  constructor(
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(Shops) shops: Shops,
  ) {
    this.answers = new ArchiveAnswers(settings.redis, databaseIn(settings)!, (shop) => shops.get(shop) !== undefined);
  }

  async onModuleInit(): Promise<void> {
    const refusal = await this.answers.start();
    const remedy = 'allow PUBLISH and SUBSCRIBE on the channels stockade:*, by which clients read the archive';
    if (refusal) throw new SettingsError('STOCKADE_ARCHIVE_URL cannot be used', [`${refusal}: ${remedy}`]);
  }

  onApplicationShutdown(): void {
    this.answers.close();
    // A connection that hangs must not hold up the shutdown.
    void databaseIn(this.settings)!.close();
  }
}
