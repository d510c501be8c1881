import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { messageOf } from '../../contract/errors.js';
import type { Connection } from '../../redis/connection.js';
import type { Settings } from '../../settings/service.js';
import { type Shop, Shops } from '../core/shops.js';
import { SETTINGS } from '../core/tokens.js';
import { checkShop } from '../core/prepare-shop.js';

const ANSWER_WITHIN_MS = 2_000;

/** Why a shop is not ready. The cause can name an address or a user of Redis, and the kind cannot. */
export interface Unready {
  kind: 'loss' | 'redis' | 'worker';
  cause: string;
}

const ofRedis = (cause: unknown): Unready => ({ kind: 'redis', cause: messageOf(cause) });

@Injectable()
export class Readiness {
  /** By shop. The worker module, where there is one, enters its workers here. */
  readonly workers = new Map<string, { problem(redis: Connection): Promise<Unready | undefined> }>();

  constructor(
    @Inject(Shops) private readonly shops: Shops,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  /** Why this process is not ready for work; empty if it is. */
  async problems(): Promise<(Unready & { shop: string })[]> {
    const silence = sleep(ANSWER_WITHIN_MS, ofRedis('Redis is not answering'), { ref: false });
    const checks = this.shops.all.map(async (shop) => {
      const problem = await Promise.race([this.problemOf(shop).catch(ofRedis), silence]);
      return problem ? [{ shop: shop.name, ...problem }] : [];
    });
    return (await Promise.all(checks)).flat();
  }

  private async problemOf({ name, link, lookout }: Shop): Promise<Unready | undefined> {
    const session = await link.session();
    const stopped = await lookout.problem(session);
    if (stopped) return { kind: lookout.foundLoss ? 'loss' : 'redis', cause: stopped };
    await checkShop(session, name, this.settings);
    const { shortfall } = session.replication;
    return shortfall ? ofRedis(shortfall) : this.workers.get(name)?.problem(session.redis);
  }
}
