import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { Logger } from 'pino';
import { loadPlugins } from '../settings/plugins.js';
import type { Settings } from '../settings/service.js';
import { AppModule } from './app.module.js';
import { nestLogger } from './core/log.js';
import { createServer } from './http/fastify.js';
import 'reflect-metadata';

/** A drop opens its connections all at once, and one that finds no room waits a second to try again. */
const WAITING_CONNECTIONS = 4_096;

/** Resolves once HTTP listens, if it is to. Nest has one logger for a process, which an embedded service leaves alone. */
export async function startApp(
  given: Settings,
  log: Logger,
  { isEmbedded = false, listens = true } = {},
): Promise<NestFastifyApplication> {
  const settings = { ...given, plugins: await loadPlugins([...given.plugins, ...given.pluginSources]) };
  if (given.archiveUrl) {
    const { openArchive } = await import('./archive/archive.module.js');
    settings.redis = { ...given.redis, archive: await openArchive(given.archiveUrl, given, log) };
  }
  // Nothing here uses Express-style middleware, whose hook would cost every request.
  const adapter = new FastifyAdapter(Object.assign(createServer(), { skipMiddie: true }) as never);
  const options = { logger: isEmbedded ? undefined : nestLogger(log), abortOnError: false, bodyParser: false };
  const app = await NestFactory.create<NestFastifyApplication>(AppModule.forRoot(settings, log), adapter, options);
  try {
    if (listens) await app.listen({ port: settings.port, host: settings.host, backlog: WAITING_CONNECTIONS });
    else await app.init();
    return app;
  } catch (error) {
    await app.close();
    throw error;
  }
}
