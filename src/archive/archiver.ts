import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import type { Engine } from '../engine/engine.js';
import { shopNowMs } from '../redis/clock.js';
import { readInfo, usedMemoryIn } from '../redis/info.js';
import type { Session } from '../redis/session.js';
import { oldestInRedisMs } from '../store/archive/status.js';
import { numberOf } from '../store/cursors.js';
import { journal } from '../store/journal.js';
import type { TableLayout } from '../store/layout.js';
import { tables } from '../store/table.js';
import { readAhead } from '../store/walk.js';
import type { ArchiveDatabase } from './database.js';
import { type Cutoff, dueRows, inBatches } from './due-rows.js';
import { Mover, Overtaken } from './mover.js';

/** This bounds how often a row is looked at, and how late it moves. */
const SWEEPS_PER_LIFETIME = 10;
/** Between these shares of maxmemory, the time that rows stay falls to nothing. Clients are refused at 0.9. */
const PRESSURE = { from: 0.5, to: 0.8 };
/** Another shop may fill Redis while this one sleeps. */
const LOOK_AT_MEMORY_MS = 60 * 60 * 1000;
/**
 * A move waits its turn among the commands, but a scan does not. So while many commands wait, a scan rests after each
 * page of which little is due.
 */
const REST = { whileWaiting: 1_000, belowShareDue: 0.25, msPerRow: 0.05 };
/**
 * A move takes about ten round trips whatever its size, and each is slow in a busy worker. So moves grow with the
 * commands that wait, and stay small where they would be all that holds a command up.
 */
const MOVE_SCALE = { waitingPerStep: 250, most: 2 };

/** What the last sweep of a shop left, by the shop's clock. */
export interface Swept {
  atMs: number;
  head: string | null;
  oldestMs: number;
}

/** How long a settled row stays in Redis, given the share of its maxmemory that is used. */
export function lifetimeOf(afterMs: number, used: number): number {
  const room = (PRESSURE.to - used) / (PRESSURE.to - PRESSURE.from);
  return afterMs * Math.min(Math.max(room, 0), 1) ** 4;
}

/** How long the oldest event in Redis has stayed beyond the sweep that should have moved it. */
export async function archiveLagMs(redis: Redis, keys: Keys, afterMs: number): Promise<number> {
  const [atMs = Infinity, nowMs] = await Promise.all([oldestInRedisMs(redis, keys), shopNowMs(redis, keys)]);
  return Math.max(nowMs - atMs - afterMs - afterMs / SWEEPS_PER_LIFETIME, 0);
}

/** Moves what has settled in a shop to its archive, in sweeps over every table whose rows can settle. */
export class Archiver {
  /** How long after its last step it may next have work, if nothing happens in the shop. */
  restMs = 0;
  private sweep: { session: Session; moves: AsyncGenerator<void, void> } | undefined;
  private isPressed = false;
  private keepMs = Infinity;

  /** `swept` may outlive it, which saves a sweep each time that a shop wakes. */
  constructor(
    private readonly engine: Engine,
    private readonly database: ArchiveDatabase,
    private readonly afterMs: number,
    private readonly swept: Partial<Swept> = {},
  ) {}

  /** Makes one move if any is due, and says whether another should follow at once. */
  async step(session: Session): Promise<boolean> {
    const { redis } = session;
    const [memory, nowMs, head] = await Promise.all([
      readInfo(redis, 'memory'),
      shopNowMs(redis, this.engine.keys),
      redis.get(this.engine.keys.head),
    ]);
    const used = usedMemoryIn(memory) / (Number(memory.maxmemory) || Infinity);
    const keepMs = (this.keepMs = lifetimeOf(this.afterMs, used));
    this.isPressed = used > (PRESSURE.from + PRESSURE.to) / 2;
    if (this.sweep?.session !== session) {
      await this.sweep?.moves.return();
      this.sweep = undefined;
      const { atMs = -Infinity, oldestMs = -Infinity } = this.swept;
      const dueMs = Math.max(head === this.swept.head ? oldestMs + keepMs : 0, atMs + keepMs / SWEEPS_PER_LIFETIME);
      this.restMs = Math.min(dueMs - nowMs, used > 0 && dueMs < Infinity ? LOOK_AT_MEMORY_MS : Infinity);
      if (this.restMs > 0) return false;
      this.sweep = { session, moves: this.sweepAll(session, nowMs, head) };
    }
    try {
      if ((await this.sweep.moves.next()).done) this.sweep = undefined;
      return this.sweep !== undefined;
    } catch (error) {
      this.sweep = undefined;
      if (error instanceof Overtaken) return false;
      throw error;
    }
  }

  private async *sweepAll(session: Session, atMs: number, head: string | null): AsyncGenerator<void, void> {
    const { engine, database } = this;
    const clockAheadMs = atMs - performance.now();
    const mover = await Mover.open(session, engine, database);
    const cutoff = { beforeMs: atMs - this.keepMs, eventsTo: 0, oldestMs: Infinity };
    const scaleNow = () => Math.min(1 + engine.waiting / MOVE_SCALE.waitingPerStep, MOVE_SCALE.most);
    // The journal comes first, since the pages of lists follow their events.
    const archived = [...new Set([journal, ...tables.filter(({ isArchived }) => isArchived)])];
    const firstTag = mover?.state.tag;
    let isWatching = false;
    try {
      for (const table of archived) {
        // That takes a commit, which a sweep that finds nothing in a quiet shop must not make.
        if (mover && !isWatching && (!engine.isIdle || mover.state.tag !== firstTag)) {
          isWatching = true;
          await mover.watch(archived);
        }
        cutoff.eventsTo = mover ? numberOf(mover.state.eventsTo) : -1;
        const batches = inBatches(this.scan(session, table, cutoff, clockAheadMs), scaleNow);
        if (mover) yield* mover.moveAll(table, readAhead(batches));
        // The next sweep reads these again.
        else if (!(await batches.next()).done) return await Mover.attach(session.shop, engine, database);
      }
    } finally {
      mover?.stopWatching();
    }
    Object.assign(this.swept, { atMs, head, oldestMs: cutoff.oldestMs });
  }

  /** `clockAheadMs` turns `performance.now()` into the shop's time. */
  private async *scan({ redis }: Session, table: TableLayout, cutoff: Cutoff, clockAheadMs: number) {
    for await (const page of dueRows(redis, this.engine.keys, table, cutoff)) {
      yield page;
      const mayRest = page.due.length < page.scanned * REST.belowShareDue && !this.isPressed;
      if (mayRest && this.engine.waiting >= REST.whileWaiting) await sleep(page.scanned * REST.msPerRow);
      // More falls due during a long sweep.
      cutoff.beforeMs = performance.now() + clockAheadMs - this.keepMs;
    }
  }
}
