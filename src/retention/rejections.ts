import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { redisNowMs } from '../redis/clock.js';
import { luaBeside } from '../redis/lua.js';
import { DIGEST_LENGTH } from '../store/digest.js';
import { stampOf } from '../store/records.js';

const AGE_REJECTIONS = luaBeside(import.meta.url, 'age-rejections');

const PER_STEP = 2_000;
/** Under steady traffic some are always due. This bounds how often each is looked at, and how late it goes. */
const SWEEPS_PER_LIFETIME = 10;
/** Where a record's time lies, counted from 1: after its digest and the letter of its type. */
const TIME_SPAN = [DIGEST_LENGTH + 2, DIGEST_LENGTH + 1 + stampOf(0).length];

/** Sweeps a shop's rejections, and between sweeps knows without asking Redis that none is due. */
export class RejectionSweeper {
  private sweep: { cursor: string; startedAtMs: number; oldestMs: number } | undefined;
  /** By this process's clock. */
  private restUntil = 0;

  constructor(
    private readonly keys: Keys,
    private readonly keepMs: number,
  ) {}

  /** Does one bounded step, and says whether another should follow at once. */
  async step(redis: Redis): Promise<boolean> {
    if (performance.now() < this.restUntil) return false;
    const nowMs = await redisNowMs(redis);
    const sweep = (this.sweep ??= { cursor: '0', startedAtMs: nowMs, oldestMs: nowMs });
    const args = [sweep.cursor, PER_STEP, nowMs - this.keepMs, ...TIME_SPAN];
    const page = await redis.eval(AGE_REJECTIONS, 2, this.keys.rejections, this.keys.turn, ...args);
    if (page === null) return false;
    const [cursor, oldestMs] = page as [string, number | null];
    sweep.cursor = cursor;
    sweep.oldestMs = Math.min(sweep.oldestMs, oldestMs ?? Infinity);
    if (cursor !== '0') return true;

    const nextAtMs = Math.max(sweep.oldestMs + this.keepMs, sweep.startedAtMs + this.keepMs / SWEEPS_PER_LIFETIME);
    this.restUntil = performance.now() + nextAtMs - nowMs;
    this.sweep = undefined;
    return false;
  }
}
