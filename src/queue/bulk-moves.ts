import { createRequire } from 'node:module';
import type { Job, JobJson, RedisQueueBackend } from 'bullmq';
import type * as Scripts from 'bullmq/dist/esm/scripts/index.js';
import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';
import type { Room } from './active-jobs.js';

const { moveToActive, moveToFinished } = createRequire(import.meta.url)('bullmq/dist/cjs/scripts') as typeof Scripts;

const TAKE_JOBS = luaBeside(import.meta.url, 'take-jobs');
const COMPLETE_JOBS = luaBeside(import.meta.url, 'complete-jobs');

/** So many take Redis about 10 ms. */
const JOBS_PER_CALL = 256;

/** How long a job that is in no hurry waits for others to be completed with. */
const LINGER_MS = 5;

const SHARED_KEYS = 'wait active prioritized events stalled limiter delayed paused meta pc'.split(' ');

type BulkScript = (args: (string | number)[]) => Promise<unknown[]>;

/** A job, or with none, for how long a rate limit holds and when the next delayed job is due. */
type Next = [json: JobJson | null, jobId: string, limitedForMs: number, nextDueAtMs: number];

export interface Fetched {
  next: Next;
  /** The job has a child that is pending or has failed. */
  held: boolean;
}

interface Completion {
  jobId: string;
  args: string[];
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** Fetches and completes many jobs in one call. It leaves in Redis just what BullMQ's own scripts would. */
export class BulkMoves {
  private readonly takeJobs: BulkScript;
  private readonly completeJobs: BulkScript;
  private readonly completions: Completion[] = [];
  private lingering: NodeJS.Timeout | undefined;
  private flushing = false;

  constructor(
    redis: Connection,
    private readonly backend: RedisQueueBackend,
    keyOf: (name: string) => string,
  ) {
    function define(name: string, loop: string, { content }: { content: string }, ownKeys: string[]): BulkScript {
      const keys = [...SHARED_KEYS, ...ownKeys].map(keyOf);
      const lua = `local function forOneJob(KEYS, ARGV)\n${content}\nend\n${loop}`;
      redis.defineCommand(name, { numberOfKeys: keys.length, lua });
      const script = (redis as unknown as Record<string, BulkScript>)[name]!.bind(redis);
      return (args) => script([...keys, keyOf(''), Date.now(), ...args]);
    }
    this.takeJobs = define('take-jobs', TAKE_JOBS, moveToActive, ['marker']);
    this.completeJobs = define('complete-jobs', COMPLETE_JOBS, moveToFinished, [
      'completed',
      'meta',
      'metrics:completed',
      'marker',
    ]);
  }

  /** Each reply is opened by a call of its own, which throws if the job's options are damaged. */
  async take(token: string, lockDuration: number, { fewest, most, bytes }: Room): Promise<(() => Fetched)[]> {
    const options = JSON.stringify({ token, lockDuration });
    const replies = (await this.takeJobs([options, fewest, Math.min(most, JOBS_PER_CALL), bytes])) as unknown[][];
    return replies.map((reply) => () => ({ next: this.backend['toNextJobData'](reply) as Next, held: !!reply[4] }));
  }

  /** The jobs that finish in one turn of the event loop share a call. */
  complete({ id, opts }: Job, result: unknown, token: string, mayLinger: boolean): Promise<void> {
    const keepJobs = this.backend['getKeepJobs'](opts.removeOnComplete, undefined);
    const args = [id!, JSON.stringify(result ?? null), JSON.stringify({ token, keepJobs, maxMetricsSize: '' })];
    return new Promise((resolve, reject) => {
      this.completions.push({ jobId: id!, args, resolve, reject });
      if (mayLinger) {
        this.lingering ??= setTimeout(() => this.flush(), LINGER_MS);
      } else if (!this.flushing) {
        this.flushing = true;
        process.nextTick(() => this.flush());
      }
    });
  }

  private flush(): void {
    clearTimeout(this.lingering);
    [this.lingering, this.flushing] = [undefined, false];
    while (this.completions.length > 0) {
      const batch = this.completions.splice(0, JOBS_PER_CALL);
      this.completeJobs(batch.flatMap(({ args }) => args)).then(
        (codes) => batch.forEach((completion, i) => this.settle(completion, codes[i] as number)),
        (error: unknown) => batch.forEach(({ reject }) => reject(error)),
      );
    }
  }

  private settle({ jobId, resolve, reject }: Completion, code: number): void {
    if (code < 0) reject(this.backend.finishedErrors({ code, jobId, command: 'moveToFinished', state: 'active' }));
    else resolve();
  }
}
