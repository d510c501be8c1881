import { type Command, commands as declared, stepsOf } from '../contract/commands.js';
import { StockadeError } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import { measureBacklog } from '../queue/backlog.js';
import { readInfo, usedMemoryIn } from '../redis/info.js';
import { formatProblem } from '../store/format.js';
import { stoppedBy } from '../store/loss.js';
import type { Producer } from './outbox.js';

const FRESH_MS = 100;
/** Far from every limit, a client that sends little looks less often. Many such clients would keep Redis busy. */
const ROOMY = { share: 0.75, freshMs: 700, staleMs: 1_000, bytes: 20_000, mostBytes: 200_000 };
const MIB = 1024 * 1024;
const MAX_BACKLOG_BYTES = 128 * MIB;
/** The share of maxmemory up to which each kind of work is let in. At maxmemory, workers cannot fetch. */
export const MEMORY_SHARE = { fresh: 0.9, settling: 0.99 };
/** What queued work will take once it is decided: an order of 100 bytes leaves about 500, and its job is kept. */
const GROWTH = { perByte: 6, perJob: 1_000 };

/** What each command of a client's job counts for at least, however tightly it is packed. */
const COMMAND_BYTES = 100;

export const isSettling = (commands: readonly Command[]) =>
  commands.every((command) => stepsOf(command).every(({ type }) => declared[type]?.settles));

/** Decides whether a shop has room for more work, from a recent look at its queue and at Redis's memory. */
export class Admission {
  private lookedAt = -Infinity;
  private lookingAhead = false;
  /** What this client has queued since it last asked. */
  private sinceLook = { jobs: 0, bytes: 0 };
  /** How much is used of the limit that is nearest. */
  private share = 1;
  private waiting = 0;
  private active = 0;
  private bytes = 0;
  private maxBacklog = Infinity;
  private usedMemory = 0;
  private maxMemory = Infinity;
  private overloads: { fresh?: string; settling?: string } = {};

  constructor(private readonly shop: string) {}

  /** Makes sure that the last look is recent enough. With room to spare, a call need not wait for the next. */
  async refresh(producer: Producer): Promise<void> {
    const age = performance.now() - this.lookedAt;
    if (age < FRESH_MS && !this.overloads.fresh) return;
    if (this.share >= ROOMY.share || age >= ROOMY.staleMs) return this.look(producer);
    const bytes = Math.min((ROOMY.bytes * ROOMY.share) / this.share, ROOMY.mostBytes);
    if (this.lookingAhead || (age < ROOMY.freshMs && this.sinceLook.bytes < bytes)) return;
    this.lookingAhead = true;
    // If this fails, the look goes stale, and the next call meets the error itself.
    void this.look(producer)
      .catch(() => undefined)
      .finally(() => (this.lookingAhead = false));
  }

  async look({ session: { redis } }: Producer): Promise<void> {
    const keys = keysOf(this.shop);
    const sinceLook = (this.sinceLook = { jobs: 0, bytes: 0 });
    const [{ waiting, active, bytes }, memory, [format, loss, queuePrefix, maxBacklog]] = await Promise.all([
      measureBacklog(redis, this.shop, COMMAND_BYTES),
      readInfo(redis, 'memory'),
      redis.mget(keys.format, keys.loss, keys.queuePrefix, keys.admission),
    ]);
    // This drops the connection. The next one reads the new prefix, or throws the proper error.
    if (!format || formatProblem(format) || (queuePrefix ?? redis.queuePrefix) !== redis.queuePrefix) {
      throw new Error('The shop has changed its format or its queue');
    }
    if (loss) {
      this.lookedAt = -Infinity;
      throw new StockadeError('unavailable', stoppedBy(loss));
    }
    Object.assign(this, { waiting: waiting + sinceLook.jobs, active, bytes: bytes + sinceLook.bytes });
    this.maxBacklog = Number(maxBacklog ?? Infinity);
    this.usedMemory = usedMemoryIn(memory);
    this.maxMemory = Number(memory.maxmemory) || Infinity;
    this.lookedAt = performance.now();
    this.judge();
  }

  /** Says why these commands may not be queued now, if they may not. */
  overload(commands: readonly Command[]): string | undefined {
    const { fresh, settling } = this.overloads;
    return fresh && (isSettling(commands) ? settling : fresh);
  }

  noteQueued(bytes: number, commands: number): void {
    this.waiting++;
    this.sinceLook.jobs++;
    const counted = Math.max(bytes, commands * COMMAND_BYTES);
    this.bytes += counted;
    this.sinceLook.bytes += counted;
    this.usedMemory += bytes;
    this.judge();
  }

  private judge(): void {
    const { waiting, bytes, usedMemory, maxMemory, maxBacklog } = this;
    const onceDecided = usedMemory + bytes * GROWTH.perByte + (waiting + this.active) * GROWTH.perJob;
    this.share = Math.max(onceDecided / maxMemory, bytes / MAX_BACKLOG_BYTES, waiting / maxBacklog);
    const nearlyFull = 'Redis is near its maxmemory.';
    const tooLarge = `The shop's backlog is at its limit of ${MAX_BACKLOG_BYTES / MIB} MiB.`;

    if (usedMemory >= maxMemory * MEMORY_SHARE.settling) this.overloads = { fresh: nearlyFull, settling: nearlyFull };
    else if (bytes >= 2 * MAX_BACKLOG_BYTES) this.overloads = { fresh: tooLarge, settling: tooLarge };
    else if (onceDecided >= maxMemory * MEMORY_SHARE.fresh) this.overloads = { fresh: nearlyFull };
    else if (bytes >= MAX_BACKLOG_BYTES) this.overloads = { fresh: tooLarge };
    else if (waiting >= maxBacklog)
      this.overloads = { fresh: `The shop's backlog is at its limit of ${maxBacklog} jobs.` };
    else this.overloads = {};
  }
}
