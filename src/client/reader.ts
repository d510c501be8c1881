import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import type { EventPage } from '../contract/events.js';
import { type Keys, keysOf } from '../contract/names.js';
import type { Manifest } from '../contract/plugins.js';
import type { Query } from '../contract/reads.js';
import type { Connection } from '../redis/connection.js';
import { Link } from '../redis/link.js';
import type { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';
import { requireServed } from '../store/format.js';
import { parseHead } from '../store/head.js';
import { readEvents } from '../tables/reads/events.js';
import { readManifests } from '../tables/reads/plugins.js';
import { isFinal, unavailable } from './errors.js';

const POLL_MS = 20;
/** The further pause of one who follows a user, when the new events were all about others. */
const OTHERS_PAUSE_MS = 80;

/** Runs reads on a connection of their own, and hands over only what a failover could not take back. */
export class Reader {
  private readonly link: Link;
  private readonly keys: Keys;
  private nextLook: Promise<string | undefined> | undefined;
  private readonly underWay = new Set<Promise<unknown>>();
  /** What ends each wait for events. */
  private readonly waits = new Set<() => void>();
  private stopped = false;

  constructor(target: RedisTarget, shop: string) {
    this.link = new Link(target, shop, ({ redis }) => requireServed(redis, shop));
    this.keys = keysOf(shop);
  }

  /** A query that needs no table also runs on a shop that is yet to be converted. */
  read<T>(query: (redis: Connection, keys: Keys) => Promise<T>, needsTables = true): Promise<T> {
    const reading = this.readDurably(query, needsTables).finally(() => this.underWay.delete(reading));
    this.underWay.add(reading);
    return reading;
  }

  async events({ waitMs, ...query }: Query<'events'>, signal?: AbortSignal): Promise<EventPage> {
    const after = (cursor: typeof query.cursor) => (redis: Redis, keys: Keys) =>
      readEvents(redis, keys, { ...query, cursor });
    let page = await this.read(after(query.cursor));
    if (page.items.length > 0 || waitMs === 0) return page;
    // A wait that is over before it begins still pauses, or a follower's loop would spin.
    if (this.stopped || signal?.aborted) return sleep(POLL_MS, page);

    const wait = this.beginWait(waitMs, signal);
    const follow = async () => {
      while (!wait.isOver()) {
        // All who wait share one read of the head.
        this.nextLook ??= this.lastCursorSoon().finally(() => (this.nextLook = undefined));
        if ((await this.nextLook) === page.cursor || wait.isOver()) continue;
        page = await this.readDurably(after(page.cursor));
        if (page.items.length > 0) return;
        await sleep(OTHERS_PAUSE_MS);
      }
    };
    // The wait ends on time even if Redis is silent. The page's cursor then still misses no event.
    await Promise.race([follow(), wait.ended]).finally(wait.end);
    return page;
  }

  /** The manifests of the shop's plug-ins. A shop that is yet to be converted has none. */
  manifests(): Promise<Manifest[]> {
    return this.read(readManifests, false);
  }

  stopWaiting(): void {
    this.stopped = true;
    for (const end of this.waits) end();
  }

  async close(): Promise<void> {
    this.stopWaiting();
    await Promise.allSettled(this.underWay);
    this.link.close();
  }

  /** Not `AbortSignal.any`, which on Node 20 leaves something in a long-lived signal for each call. */
  private beginWait(waitMs: number, signal: AbortSignal | undefined) {
    let resolve: () => void;
    const ended = new Promise<void>((given) => (resolve = given));
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      this.waits.delete(end);
      resolve();
    };
    const timer = setTimeout(end, waitMs);
    signal?.addEventListener('abort', end);
    this.waits.add(end);
    return { ended, end, isOver: () => !this.waits.has(end) };
  }

  private readDurably<T>(query: (redis: Connection, keys: Keys) => Promise<T>, needsTables = true): Promise<T> {
    const read = async (session: Session) => {
      // The format may have risen since this connection was made, and what it has read would then be misread.
      const reading = Promise.all([
        requireServed(session.redis, this.link.shop, needsTables),
        query(session.redis, this.keys),
      ]);
      const [, value] = await reading.catch((error: Error) => {
        // Neither Redis nor the connection is at fault, so the data is damaged, and would be on any retry.
        throw session.isOpen && error.name !== 'ReplyError' ? unavailable(error) : error;
      });
      await session.fenced();
      return value;
    };
    return this.link.use(read, isFinal).catch((error: unknown) => {
      throw error instanceof StockadeError ? error : unavailable(error);
    });
  }

  private async lastCursorSoon(): Promise<string | undefined> {
    await sleep(POLL_MS);
    try {
      return parseHead(await (await this.link.session()).redis.get(this.keys.head)).cursor;
    } catch {
      // Wakes the waiters, whose own read then reports the cause or finds the new primary.
      return undefined;
    }
  }
}
