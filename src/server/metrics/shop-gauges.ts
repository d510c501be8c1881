import { Gauge, type Registry } from 'prom-client';
import { archiveLagMs } from '../../archive/archiver.js';
import { keysOf } from '../../contract/names.js';
import { JOB_STATES, oldestJobAgeMs, QueueWatch } from '../../queue/backlog.js';
import type { Connection } from '../../redis/connection.js';
import { readInfo, usedMemoryIn } from '../../redis/info.js';
import type { Settings } from '../../settings/service.js';
import { readHold } from '../../store/delivery-hold.js';
import { listFollowers } from '../../store/followers.js';
import { remembering } from '../../store/ids.js';
import type { Shop, Shops } from '../core/shops.js';
import { serverProblems, storedProblems, unfitness } from '../health/readiness.js';

const FOLLOWER = ['kind', 'name'];

/** Each gauge's help, and its labels beside `shop`. */
const GAUGES = {
  redis_up: ["Whether the shop's Redis answers, and is fit for commits."],
  redis_memory_bytes: ["What the shop's Redis uses, as it counts against maxmemory."],
  redis_max_memory_bytes: ["The maxmemory of the shop's Redis, or 0 if it has none."],
  shop_stopped: ['Whether the shop is stopped, because Redis has lost commits or is out of memory or disk.'],
  shop_removed: ['1 for a day after the shop was removed, and 0 while it is served.'],
  workers: ['Workers that serve the shop, in any process.'],
  backlog_jobs: ["The shop's jobs that have not completed.", 'state'],
  oldest_job_age_seconds: ['How long the oldest job that is active or next in line has been due.'],
  delivery_held: ["Whether the shop's delivery is held, as after a restore."],
  archive_lag_seconds: ['How long the oldest event in Redis is overdue to move to the archive.'],
  follower_lag_events: ["Events after a follower's cursor.", ...FOLLOWER],
  follower_lag_seconds: ["The age of the first event after a follower's cursor.", ...FOLLOWER],
  follower_failing: ['Whether a follower has an error.', ...FOLLOWER],
  follower_stopped: ['Whether a follower waits for an operator.', ...FOLLOWER],
  follower_parked_events: ['Events that a handler or webhook has parked.', ...FOLLOWER],
} satisfies Record<string, [help: string, ...labels: string[]]>;

type Sample = [gauge: keyof typeof GAUGES, value: number | boolean, labels?: Record<string, string>];

/** What a shop's own keys say. */
async function ofShop(redis: Connection, shop: string, queue: QueueWatch, settings: Settings): Promise<Sample[]> {
  const [{ workers, jobs }, ageMs, hold, followers, lagMs] = await Promise.all([
    queue.look(),
    oldestJobAgeMs(redis, shop),
    readHold(redis, keysOf(shop)),
    listFollowers(redis, keysOf(shop)),
    settings.archiveUrl ? archiveLagMs(redis, keysOf(shop), settings.archiveAfterMs) : 0,
  ]);
  return [
    ['delivery_held', hold !== undefined],
    ['workers', workers],
    ['archive_lag_seconds', lagMs / 1000],
    ['oldest_job_age_seconds', ageMs / 1000],
    ...JOB_STATES.map((state): Sample => ['backlog_jobs', jobs[state], { state }]),
    ...followers.flatMap(({ kind, name, lag, lagMs, lastError, state, parked }): Sample[] => [
      ['follower_lag_events', lag, { kind, name }],
      ['follower_lag_seconds', lagMs / 1000, { kind, name }],
      ['follower_failing', lastError !== undefined, { kind, name }],
      ['follower_stopped', state === 'stopped', { kind, name }],
      ['follower_parked_events', parked, { kind, name }],
    ]),
  ];
}

async function ofMemory({ link }: Shop): Promise<Sample[]> {
  const memory = await readInfo((await link.session()).redis, 'memory');
  return [
    ['redis_memory_bytes', usedMemoryIn(memory)],
    ['redis_max_memory_bytes', Number(memory.maxmemory ?? 0)],
  ];
}

/** What Redis says of each shop, which is the same from every process. */
export class ShopGauges {
  private readonly gauges = new Map<string, Gauge>();
  private readonly queues: ReadonlyMap<string, QueueWatch>;

  constructor(
    private readonly shops: Shops,
    private readonly settings: Settings,
    registry: Registry,
  ) {
    this.queues = shops.each(({ link }) => new QueueWatch(link));
    for (const [name, [help, ...labels]] of Object.entries(GAUGES)) {
      const labelNames = ['shop', ...labels];
      this.gauges.set(name, new Gauge({ name: `stockade_${name}`, help, labelNames, registers: [registry] }));
    }
  }

  async refresh(): Promise<void> {
    const ofServer = remembering((standIn: Shop) => serverProblems(standIn, this.settings), Infinity);
    // A worker that has died counts in a sleeping shop for two rounds, but in the list only for seconds.
    const mostWorkers = this.shops.areFew ? Infinity : this.shops.roster.countWorkers().catch(() => Infinity);
    const named = async ({ name }: Shop, looking: Promise<Sample[]>) => ({
      shop: name,
      samples: await looking.catch((): Sample[] => [['redis_up', false]]),
    });
    const looks = this.shops.survey(
      (shop) => named(shop, this.look(shop)),
      (shop, standIn) => named(shop, this.lookAsleep(shop, shop === standIn, ofServer(standIn), mostWorkers)),
    );
    const found = await Promise.all(looks);
    for (const gauge of this.gauges.values()) gauge.reset();
    for (const { shop, samples } of found) {
      this.gauges.get('shop_removed')!.set({ shop }, 0);
      for (const [name, value, labels] of samples) this.gauges.get(name)!.set({ shop, ...labels }, Number(value));
    }
    for (const shop of this.shops.removed.keys())
      if (!this.shops.get(shop)) this.gauges.get('shop_removed')!.set({ shop }, 1);
  }

  private async look(shop: Shop): Promise<Sample[]> {
    const { name, link, lookout } = shop;
    const session = await link.session();
    const [own, memory, stopped, unfit] = await Promise.all([
      ofShop(session.redis, name, this.queues.get(name)!, this.settings),
      ofMemory(shop),
      lookout.problem(session),
      unfitness(session, name, this.settings),
    ]);
    return [['redis_up', !unfit], ['shop_stopped', stopped !== undefined], ...memory, ...own];
  }

  /** Leaves out gauges that are 0, except `redis_up` and `workers`. Only the stand-in reports the server's memory. */
  private async lookAsleep(
    shop: Shop,
    standsIn: boolean,
    ofServer: ReturnType<typeof serverProblems>,
    mostWorkers: Promise<number> | number,
  ): Promise<Sample[]> {
    const { watch } = this.shops;
    const { name } = shop;
    const { readAt, samples, loss, unfit } = await watch.remember(shop, 'gauges', async (redis) => {
      const queue = new QueueWatch({ shop: name, session: () => Promise.resolve({ redis }) });
      const [all, stored] = await Promise.all([
        ofShop(redis, name, queue, this.settings),
        storedProblems(redis, name, this.settings),
      ]);
      return {
        readAt: performance.now(),
        samples: all.filter(([gauge, value]) => value && gauge !== 'workers'),
        ...stored,
      };
    });
    const server = await ofServer;
    const aged = ([gauge, value, labels]: Sample): Sample => [
      gauge,
      Number(value) + (gauge.endsWith('_seconds') ? (performance.now() - readAt) / 1000 : 0),
      labels,
    ];
    return [
      ['redis_up', !server.unfit && !unfit],
      ['workers', Math.min(watch.workersOf(shop), await mostWorkers)],
      ...(loss || server.full ? [['shop_stopped', true] as Sample] : []),
      ...(standsIn ? await ofMemory(shop) : []),
      ...samples.map(aged),
    ];
  }
}
