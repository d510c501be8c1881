import { type DynamicModule, Global, Module } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import type { Logger } from 'pino';
import { Activity } from '../queue/activity.js';
import type { Settings } from '../settings/service.js';
import { Shops } from './core/shops.js';
import { LOG, SETTINGS } from './core/tokens.js';
import { HealthModule } from './health/health.module.js';
import { HttpModule } from './http/http.module.js';
import { MetricsModule } from './metrics/metrics.module.js';
import { ProblemFilter } from './problem.filter.js';

/** What every other module may inject. Being global, it is the first to start and the last to stop. */
@Global()
@Module({ providers: [Activity, Shops], exports: [Activity, Shops, SETTINGS, LOG] })
class CoreModule {
  static forRoot(settings: Settings, log: Logger): DynamicModule {
    return {
      module: CoreModule,
      providers: [
        { provide: SETTINGS, useValue: settings },
        { provide: LOG, useValue: log },
      ],
    };
  }
}

// Loaded on demand, so that a worker does not carry the pages and their libraries.
const worker = async () => ({ module: (await import('./worker/worker.module.js')).WorkerModule });
const delivery = async () => ({ module: (await import('./delivery/delivery.module.js')).DeliveryModule });
const api = async () => ({ module: (await import('./api/api.module.js')).ApiModule });
const shops = async () => ({ module: (await import('./shops/shops.module.js')).ShopsModule });
const pages = async () => ({ module: (await import('./console/console.module.js')).ConsoleModule });
const archive = async () => ({ module: (await import('./archive/archive.module.js')).ArchiveModule });

const ROLES = { all: [worker, delivery, api, shops, pages], worker: [worker, delivery], api: [api, shops, pages] };

/**
 * A shutdown takes Nest's hooks in their order. `onModuleDestroy` answers the requests in flight, which still need
 * the workers. `beforeApplicationShutdown` finishes the jobs in hand. `onApplicationShutdown` writes the last
 * figures, and then disconnects.
 */
@Module({ providers: [{ provide: APP_FILTER, useClass: ProblemFilter }] })
export class AppModule {
  static forRoot(settings: Settings, log: Logger): DynamicModule {
    const ofRole = [...ROLES[settings.role], ...(settings.redis.archive ? [archive] : [])].map((load) => load());
    return {
      module: AppModule,
      imports: [CoreModule.forRoot(settings, log), HttpModule, HealthModule, MetricsModule, ...ofRole],
    };
  }
}
