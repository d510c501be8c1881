import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import type { EventPage } from '../contract/events.js';
import { type Keys, keysOf } from '../contract/names.js';
import type { Query } from '../contract/reads.js';
import { Link } from '../redis/link.js';
import type { RedisTarget } from '../redis/target.js';
import { readEvents } from '../rules/events.js';
import { parseHead } from '../store/head.js';
import { requireServed } from '../store/served.js';
import { isFinal, unavailable } from './errors.js';

const POLL_MS = 20;
const OTHERS_PAUSE_MS = 80;

/** Runs reads on a connection of their own, and hands over only what a failover could not take back. */
export class Reader {
  private readonly link: Link;
  private readonly keys: Keys;
  private nextLook: Promise<string | undefined> | undefined;
  private readonly underWay = new Set<Promise<unknown>>();
  private closed = false;

  constructor(target: RedisTarget, shop: string) {
    this.link = new Link(target, shop, ({ redis }) => requireServed(redis, shop));
    this.keys = keysOf(shop);
  }

  async read<T>(query: (redis: Redis, keys: Keys) => Promise<T>): Promise<T> {
    const reading = this.readDurably(query);
    this.underWay.add(reading);
    try {
      return await reading;
    } catch (error) {
      throw error instanceof StockadeError ? error : unavailable(error);
    } finally {
      this.underWay.delete(reading);
    }
  }

  async events({ waitMs, ...query }: Query<'events'>): Promise<EventPage> {
    const after = (cursor: typeof query.cursor) =>
      this.read((redis, keys) => readEvents(redis, keys, { ...query, cursor }));
    let page = await after(query.cursor);
    const deadline = performance.now() + waitMs;
    for (let misses = 0; page.items.length === 0; misses++) {
      // In a busy shop the journal always moves, and mostly for other users.
      if (misses > 0) await sleep(Math.max(0, Math.min(OTHERS_PAUSE_MS, deadline - performance.now() - POLL_MS)));
      if (!(await this.movesFrom(page.cursor, deadline))) break;
      page = await after(page.cursor);
    }
    return page;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled(this.underWay);
    this.link.close();
  }

  /** Waits until the journal no longer ends at `cursor`, and says if that came. All who wait share one look. */
  private async movesFrom(cursor: string, deadline: number): Promise<boolean> {
    while (performance.now() < deadline && !this.closed) {
      this.nextLook ??= this.lastCursorSoon().finally(() => (this.nextLook = undefined));
      if ((await this.nextLook) !== cursor) return !this.closed;
    }
    return false;
  }

  private readDurably<T>(query: (redis: Redis, keys: Keys) => Promise<T>): Promise<T> {
    return this.link.use(async (session) => {
      // The format may have risen since this connection was made, and what it has read would then be misread.
      const reading = Promise.all([requireServed(session.redis, this.link.shop), query(session.redis, this.keys)]);
      const [, value] = await reading.catch((error: Error) => {
        // Neither Redis nor the connection is at fault, so the data is damaged, and would be on any retry.
        throw session.isOpen && error.name !== 'ReplyError' ? unavailable(error) : error;
      });
      await session.fenced();
      return value;
    }, isFinal);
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
