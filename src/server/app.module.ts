import { type DynamicModule, Module } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import type { Logger } from 'pino';
import type { Settings } from '../settings/service.js';
import { CoreModule } from './core/core.module.js';
import { HealthModule } from './health/health.module.js';
import { HttpModule } from './http/http.module.js';
import { MetricsModule } from './metrics/metrics.module.js';
import { ProblemFilter } from './problem.filter.js';

// Loaded on demand, so that a worker does not carry the pages and their libraries.
const worker = async (settings: Settings) => (await import('./worker/worker.module.js')).WorkerModule.forRoot(settings);
const delivery = async () => ({ module: (await import('./delivery/delivery.module.js')).DeliveryModule });
const api = async () => ({ module: (await import('./api/api.module.js')).ApiModule });
const pages = async () => ({ module: (await import('./console/console.module.js')).ConsoleModule });

const ROLES = { all: [worker, delivery, api, pages], worker: [worker, delivery], api: [api, pages] };

/**
 * A shutdown takes Nest's hooks in their order. `onModuleDestroy` answers the requests in flight, which still need
 * the workers. `beforeApplicationShutdown` finishes the jobs in hand. `onApplicationShutdown` writes the last
 * figures, and then disconnects.
 */
@Module({ providers: [{ provide: APP_FILTER, useClass: ProblemFilter }] })
export class AppModule {
  static forRoot(settings: Settings, log: Logger): DynamicModule {
    const ofRole = ROLES[settings.role].map((load) => load(settings));
    return {
      module: AppModule,
      imports: [CoreModule.forRoot(settings, log), HttpModule, HealthModule, MetricsModule, ...ofRole],
    };
  }
}
