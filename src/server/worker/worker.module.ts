import { randomUUID } from 'node:crypto';
import { type BeforeApplicationShutdown, Inject, Injectable, Module } from '@nestjs/common';
import type { ConnectionOptions } from 'bullmq';
import type { Logger } from 'pino';
import { queueName } from '../../contract/names.js';
import { Activity } from '../../queue/activity.js';
import { Intake, WORKER_OPTIONS } from '../../queue/intake.js';
import type { Connection } from '../../redis/connection.js';
import { queueOptions } from '../../redis/target.js';
import { Installation } from '../../rules/plugins/installation.js';
import type { Settings } from '../../settings/service.js';
import { CacheBudget } from '../../store/generations.js';
import type { Alarms } from '../core/alarms.js';
import type { Shift } from '../core/duty.js';
import { type Shop, Shops } from '../core/shops.js';
import { LOG, SETTINGS } from '../core/tokens.js';
import { HealthModule } from '../health/health.module.js';
import { Readiness } from '../health/readiness.js';
import { ShopWorker, type WorkerContext } from './shop-worker.js';
import { notWorking, queueProblem } from './worker-health.js';
import { Workload } from './workload.js';

const NO_WORK: Shift = { settle: () => true, end: () => undefined };

/** Gives each shop a worker for as long as it is awake. */
@Injectable()
export class Workers implements BeforeApplicationShutdown {
  private readonly id: string;
  private readonly budget: CacheBudget;
  private readonly workload = new Workload();
  private readonly kept: ReadonlyMap<string, Pick<WorkerContext, 'installation' | 'swept'>>;
  private readonly working = new Map<Shop, ShopWorker>();
  readonly beforeApplicationShutdown: () => Promise<unknown>;

  constructor(
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(Shops) private readonly shops: Shops,
    @Inject(Activity) private readonly activity: Activity,
    @Inject(LOG) private readonly log: Logger,
    @Inject(Readiness) readiness: Readiness,
  ) {
    // The followers of a sleeping shop hold no lease, and count as attended by the kinds that are named here.
    this.id = shops.watch.workerId = [
      randomUUID(),
      'handler',
      'webhook',
      ...(settings.postgresUrl ? ['mirror'] : []),
    ].join(' ');
    this.budget = new CacheBudget(settings.cacheMb);
    this.kept = shops.each(() => ({ installation: new Installation(settings.plugins), swept: {} }));
    this.beforeApplicationShutdown = shops.employ((shop, alarms) =>
      shop.retired ? NO_WORK : this.begin(shop, alarms),
    );
    readiness.ofWorker = (shop, redis) => this.problem(shop, redis);
    activity.on('commit', (shop) => shops.get(shop)?.wake());
  }

  /** Wakes every shop, and has each worker do something. */
  async withEach(use: (worker: ShopWorker) => Promise<void>): Promise<void> {
    await this.shops.refresh();
    const uses = this.shops.all.map(async (shop) => {
      shop.wake();
      await shop.open();
      const worker = this.working.get(shop);
      if (worker) await use(worker);
    });
    await Promise.all(uses);
  }

  private async problem(shop: Shop, redis: Connection) {
    if (shop.retired) return notWorking(`the worker has stopped: ${shop.retired}`);
    const worker = this.working.get(shop);
    return worker ? worker.problem(redis) : queueProblem(redis, shop.name);
  }

  private begin(shop: Shop, alarms: Alarms): Shift {
    const { id, settings, workload, working } = this;
    const { name, prepare, lookout } = shop;
    const context = {
      id,
      prepare,
      ...this.kept.get(name),
      alarms,
      workload,
      onRetire: (why: string) => (shop.retired = why),
    };
    const worker = new ShopWorker(name, settings, this.activity, this.log, lookout.lossWatch, context, this.budget);
    // A connection for each shop, since in a cluster each may have a different primary.
    const connection = queueOptions(settings.redis, name) as ConnectionOptions;
    const options = { ...WORKER_OPTIONS, connection, prefix: settings.redis.queuePrefix };
    worker.start(new Intake(queueName(name), (job) => worker.process(job), options));
    working.set(shop, worker);
    return {
      ready: worker.ready,
      settle: () => worker.settle(),
      end(why) {
        working.delete(shop);
        return worker.close(why);
      },
    };
  }
}

@Module({ imports: [HealthModule], providers: [Workers] })
export class WorkerModule {}
