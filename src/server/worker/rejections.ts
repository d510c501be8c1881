import type { Engine } from '../../engine/engine.js';
import { findStanding, isAboutKept } from '../../engine/kept-rejections.js';
import { findAwaitedIds } from '../../queue/awaited-ids.js';
import { shopNowMs } from '../../redis/clock.js';
import type { Connection } from '../../redis/connection.js';
import type { Draft } from '../../store/draft.js';
import { deleteRow, lenient } from '../../store/tidy.js';
import { tablePages } from '../../store/walk.js';
import { rejections, type StoredRejection } from '../../tables/rejections.js';
import type { Alarm } from '../core/alarms.js';

/** Under steady traffic some are always due. This bounds how often each is looked at, and how late it goes. */
const SWEEPS_PER_LIFETIME = 10;

/** Sweeps a shop's rejections, and between sweeps knows without asking Redis that none is due. */
export class RejectionSweeper {
  private sweep: { redis: Connection; steps: AsyncGenerator<void> } | undefined;
  /** By this process's clock. */
  private restUntil: number | undefined;

  constructor(
    private readonly shop: string,
    private readonly engine: Engine,
    private readonly keepMs: number,
  ) {}

  /** Sweeps one page of the table, and says whether another should follow at once. */
  async step(redis: Connection, alarm?: Alarm): Promise<boolean> {
    // The alarm remembers the last sweep while the shop sleeps.
    this.restUntil ??= performance.now() + (alarm?.leftMs ?? 0);
    const hasMore = performance.now() >= this.restUntil && (await this.sweepPage(redis));
    if (!hasMore && alarm && !(alarm.leftMs! > 0)) {
      const hasAny = await redis.exists(rejections.key(this.engine.keys));
      alarm.set(hasAny ? this.restUntil - performance.now() : Infinity);
    }
    return hasMore;
  }

  private async sweepPage(redis: Connection): Promise<boolean> {
    if (this.sweep?.redis !== redis) this.sweep = { redis, steps: this.sweepAll(redis) };
    const { done } = await this.sweep.steps.next();
    if (done) this.sweep = undefined;
    return !done;
  }

  private async *sweepAll(redis: Connection): AsyncGenerator<void> {
    const { engine, keepMs } = this;
    const { keys } = engine;
    const [startedAtMs, startedAt] = [await shopNowMs(redis, keys), performance.now()];
    // Only what is due by now goes. So a job that is queued during the sweep could not have counted on its rejection.
    const dueBeforeMs = startedAtMs - keepMs;
    // The oldest rejection that stays, not counting those that an order keeps.
    let oldestMs = startedAtMs;
    // A rejection stands while an unfinished job names it, or running that job would decide it anew.
    let awaited: Set<string> | undefined;
    const mayGo = (draft: Draft, row: StoredRejection) => row.atMs < dueBeforeMs && !isAboutKept(draft, row);
    const stored = lenient(rejections);

    for await (const page of tablePages(redis, keys, rejections, { onlyRedis: true })) {
      const due: StoredRejection[] = [];
      for (const [id, text] of page) {
        const row = stored.decode(id, text);
        if (row instanceof Error) continue;
        if (row.atMs < dueBeforeMs && !(awaited ??= await findAwaitedIds(redis, this.shop)).has(id)) due.push(row);
        else oldestMs = Math.min(oldestMs, row.atMs);
      }
      const standing = await findStanding(redis, keys, due);
      await engine.run(due.flatMap(({ id }) => (standing.has(id) ? [] : deleteRow(rejections, id, mayGo))));
      yield;
    }
    this.restUntil = startedAt + Math.max(oldestMs - dueBeforeMs, keepMs / SWEEPS_PER_LIFETIME);
  }
}
