import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Reader } from '../../client/reader.js';
import { StockadeError } from '../../contract/errors.js';
import type { EventPage, ShopEvent } from '../../contract/events.js';
import { limits } from '../../contract/limits.js';
import { type Keys, keysOf } from '../../contract/names.js';
import type { Link } from '../../redis/link.js';
import { numberOf } from '../../store/cursors.js';
import { readHold } from '../../store/delivery-hold.js';
import { parseHead } from '../../store/head.js';
import { journalHolds } from '../../store/read-journal.js';
import { readEvents, readNumbered, showEvents } from '../../tables/reads/events.js';

/** The shortest pause lets a busy shop's events gather into pages. */
const POLL_MS = { busy: 20, idle: 1_000 };
const WAIT_MS = 5_000;

/** The shop's delivery is held, which is no failure of a follower. */
export class Held extends Error {}

/**
 * One follower's view of the journal. It gives only durable events. It throws if a restore has taken back events that
 * it gave, and while the shop's delivery is held.
 */
export class Feed {
  /** Whether its follower holds events that it has read and is not done with. */
  isOwing = () => false;
  /** The cursor at which its follower waits for more, if it does. */
  waitsAt: string | undefined;
  /** The furthest cursor that anything may have been sent for. Redis's own note of it would go back with a restore. */
  private furthest: string | undefined;
  private pauseMs = POLL_MS.busy;
  private wakeUp: (() => void) | undefined;

  constructor(
    private readonly link: Link,
    readonly reader: Reader,
  ) {}

  saw(cursor: string): void {
    if (!this.furthest || numberOf(cursor) > numberOf(this.furthest)) this.furthest = cursor;
  }

  forget(): void {
    this.furthest = undefined;
  }

  /** This process has committed, so there is no need to wait for the next look. */
  wake(): void {
    this.wakeUp?.();
  }

  async read(cursor: string, limit: number = limits.pageItems): Promise<EventPage> {
    const { furthest } = this;
    const isAhead = furthest && furthest !== cursor && numberOf(furthest) >= numberOf(cursor);
    const [[page, hold]] = await Promise.all([
      this.reader.read((redis, keys) =>
        Promise.all([readEvents(redis, keys, { cursor, limit }), readHold(redis, keys)]),
      ),
      isAhead && this.check(),
    ]);
    if (hold) throw new Held();
    this.saw(page.cursor);
    this.pauseMs = POLL_MS.busy;
    return page;
  }

  /** As many of the first of some events as make a page. No prune may have passed them. */
  async readNumbered(numbers: number[]): Promise<ShopEvent[]> {
    const read = async (redis: Redis, keys: Keys) => showEvents(redis, keys, await readNumbered(redis, keys, numbers));
    const [[events, hold]] = await Promise.all([
      this.reader.read((redis, keys) => Promise.all([read(redis, keys), readHold(redis, keys)])),
      this.check(),
    ]);
    if (hold) throw new Held();
    if (events.length === 0) throw new Error(`Event ${numbers[0]} or its order is missing from the journal`);
    return events;
  }

  holds(cursor: string): Promise<boolean> {
    return this.reader.read((redis, keys) => journalHolds(redis, keys, cursor));
  }

  /** Throws if the journal no longer has all that was read from it. */
  async check(): Promise<void> {
    const { furthest } = this;
    if (!furthest || (await this.holds(furthest))) return;
    throw new StockadeError('cursor_diverged', `The journal does not have the event of cursor ${furthest}`);
  }

  /** The page after a cursor. It is empty if the shop has been idle for some seconds. */
  async next(cursor: string, signal: AbortSignal): Promise<EventPage> {
    const deadline = performance.now() + WAIT_MS;
    for (; performance.now() < deadline; this.pauseMs = Math.min(this.pauseMs * 2, POLL_MS.idle)) {
      const woken = new Promise<void>((resolve) => (this.wakeUp = resolve));
      const { redis } = await this.link.session();
      const { cursor: last } = parseHead(await redis.get(keysOf(this.link.shop).head));
      signal.throwIfAborted();
      const behind = numberOf(last) - numberOf(cursor);
      if (behind > 0 && behind < limits.pageItems) await sleep(POLL_MS.busy, undefined, { signal });
      this.waitsAt = last === cursor ? cursor : undefined;
      if (last !== cursor) return this.read(cursor);
      await Promise.race([woken, sleep(this.pauseMs, undefined, { signal })]);
    }
    return { items: [], cursor };
  }
}
