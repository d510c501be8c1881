import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job, WorkerOptions } from 'bullmq';
import type { z } from 'zod';
import { messageOf, type StockadeError } from '../contract/errors.js';
import { checkPatterns, type ShopEvent, typesMatching } from '../contract/events.js';
import {
  type Handler,
  type HandlerFunction,
  type handlerOptions,
  handlerQueueName,
  type HandlerSettings,
} from '../contract/handlers.js';
import { type Keys, keysOf } from '../contract/names.js';
import { bullmq } from '../queue/bullmq.js';
import { HandlerWorker } from '../queue/handler-worker.js';
import { endFailed, otel, tracer } from '../queue/spans.js';
import { shopNowMs } from '../redis/clock.js';
import type { Connection } from '../redis/connection.js';
import { readInfo } from '../redis/info.js';
import { describeTarget, queueOptions, type RedisTarget } from '../redis/target.js';
import { holdIfMoved } from '../store/delivery-hold.js';
import { afresh, changeFollower, cursorAfter, followerCursors, readFollower } from '../store/followers.js';
import { cursorBefore } from '../store/read-journal.js';
import { readManifests } from '../tables/reads/plugins.js';
import { isOutOfReach } from './errors.js';
import type { Reader } from './reader.js';

/** How long starting and closing wait for BullMQ's connections. */
const PATIENCE_MS = 2_000;
/** How long an event waits for a process that has registered its type. */
const PASS_ON_MS = 1_000;

type Options = z.output<typeof handlerOptions>;

/** Where a handler starts that could not be registered when it was first asked for, so long ago. */
async function cursorAgo(redis: Connection, keys: Keys, ms: number): Promise<string> {
  return cursorBefore(redis, keys, (await shopNowMs(redis, keys)) - ms);
}

/** Registers a handler, or changes its settings. One that exists keeps its cursor. `now` means `askedAt`, if given. */
export async function registerHandler(
  redis: Connection,
  target: RedisTarget,
  shop: string,
  options: Options,
  askedAt?: number,
): Promise<void> {
  const { name, attempts, backoffMs, after } = options;
  const [keys, id] = [keysOf(shop), `handler:${name}` as const];
  const events = [...new Set(options.events)].sort();
  const settings = JSON.stringify({ events, attempts, backoffMs } satisfies HandlerSettings);
  checkPatterns('events', events, await readManifests(redis, keys));
  // A copy of a shop has jobs in its queues, and this process may be there before any service is.
  const process = (await readInfo(redis, 'server')).run_id ?? '';
  const hasFollowers = (await followerCursors(redis, keys)).length > 0;
  await holdIfMoved(redis, keys, { address: describeTarget(target), process }, hasFollowers);
  const start = () =>
    after === 'now' && askedAt !== undefined
      ? cursorAgo(redis, keys, performance.now() - askedAt)
      : cursorAfter(redis, keys, after, 'after');
  for (;;) {
    const stored = await readFollower(redis, keys, id);
    if (stored?.settings === settings) return;
    const fields = stored
      ? { epoch: randomUUID() }
      : { cursor: await start(), target: handlerQueueName(shop, name), ...afresh() };
    if (await changeFollower(redis, keys, id, stored?.settings, { ...fields, settings })) return;
  }
}

/** Runs an event's function in a span of the trace that its command was sent in. */
function traced({ id, name, data, queueName }: Job<ShopEvent>, shop: string, run: () => unknown): unknown {
  const { trace, ROOT_CONTEXT, SpanKind, TraceFlags } = otel!;
  const [, traceId = '', spanId = ''] = data.traceparent!.split('-');
  const parent = trace.setSpanContext(ROOT_CONTEXT, {
    traceId,
    spanId,
    traceFlags: TraceFlags.SAMPLED,
    isRemote: true,
  });
  const attributes = {
    'messaging.system': 'bullmq',
    'messaging.destination.name': queueName,
    'messaging.operation.type': 'process',
    'messaging.message.id': id,
    'stockade.shop': shop,
  };
  return tracer().startActiveSpan(`handle ${name}`, { kind: SpanKind.CONSUMER, attributes }, parent, async (span) => {
    try {
      await run();
      span.end();
    } catch (error) {
      endFailed(span, 'failed');
      throw error;
    }
  });
}

/** Runs a function on the jobs of a handler's queue. */
async function work(target: RedisTarget, shop: string, prefix: string, options: Options, handle: HandlerFunction) {
  const { name, concurrency, lockMs, attempts } = options;
  const types = typesMatching(options.events);

  /** While a change of `events` is rolled out, a process meets types that its function does not expect. */
  async function passOn(job: Job): Promise<void> {
    const stored = await readFollower(worker.ownConnection, keysOf(shop), `handler:${name}`);
    if (!stored || !typesMatching((JSON.parse(stored.settings) as HandlerSettings).events).test(job.name)) return;
    await job.moveToDelayed(Date.now() + PASS_ON_MS, job.token);
    throw new bullmq.DelayedError();
  }

  async function process(job: Job<ShopEvent>): Promise<void> {
    if (!types.test(job.name)) return passOn(job);
    const run = () => handle(job.data, { id: job.id!, attempt: job.attemptsMade + 1 });
    try {
      await (job.data.traceparent && otel ? traced(job, shop, run) : run());
    } catch (error) {
      // BullMQ reads the message of whatever is thrown, and would leave the job to stall.
      throw (error as Error | undefined)?.message ? error : new Error(messageOf(error));
    }
  }

  const worker: HandlerWorker = new HandlerWorker(handlerQueueName(shop, name), process, {
    connection: queueOptions(target, shop) as WorkerOptions['connection'],
    prefix,
    concurrency,
    lockDuration: lockMs,
    lockRenewTime: lockMs / 4,
    stalledInterval: Math.ceil(lockMs / 2),
    // A deploy stalls innocent events too. One that kills every process that takes it is parked in the end.
    maxStalledCount: Math.max(attempts, 10),
  });
  // It rides out an outage, and a job whose end was not recorded runs again.
  worker.on('error', () => undefined);
  void worker.run();
  await within(worker.waitUntilReady());

  return async function close(): Promise<void> {
    const closed = worker.close();
    while (worker.underWay.size > 0) await sleep(10);
    await within(closed);
    worker.abandon();
    worker.ownConnection.disconnect();
  };
}

/** BullMQ's connections wait out any outage, which its caller should not have to. */
const within = (work: Promise<unknown>) =>
  Promise.race([work.catch(() => undefined), sleep(PATIENCE_MS, undefined, { ref: false })]);

/** The handlers that one client runs. */
export class Handlers {
  private readonly open = new Set<Promise<Handler>>();
  /** By name, since when the shop has been out of reach. Orders may be confirmed before the next try gets through. */
  private readonly awaited = new Map<string, number>();

  constructor(
    private readonly target: RedisTarget,
    private readonly shop: string,
    private readonly reader: Reader,
  ) {}

  get isRunning(): boolean {
    return this.open.size > 0;
  }

  start(options: Options, handle: HandlerFunction): Promise<Handler> {
    const { target, shop, open, awaited } = this;
    const [{ name }, now] = [options, performance.now()];
    const askedAt = awaited.get(name);
    awaited.delete(name);
    const starting: Promise<Handler> = this.reader
      .read((redis) => registerHandler(redis, target, shop, options, askedAt).then(() => redis.queuePrefix))
      .then((prefix) => work(target, shop, prefix, options, handle))
      .then((stop) => {
        let closing: Promise<void> | undefined;
        return { name, close: () => (closing ??= stop().finally(() => open.delete(starting))) };
      });
    open.add(starting);
    starting.catch((error: StockadeError) => {
      open.delete(starting);
      if (isOutOfReach(error)) awaited.set(name, askedAt ?? now);
    });
    return starting;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.open].map(async (handler) => (await handler).close()));
  }
}
