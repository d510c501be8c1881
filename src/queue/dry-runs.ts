import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import type { Command } from '../contract/commands.js';
import { DRY_RUN_JOB, type DryRunReply, withoutEffects } from '../contract/dry-run.js';
import { messageOf } from '../contract/errors.js';
import { type Reply, senderOf } from '../contract/jobs.js';
import { isInvalid, parseCommand } from '../contract/parse.js';
import { dryRun } from '../engine/dry-run.js';
import type { Engine, EngineOptions } from '../engine/engine.js';
import type { Link } from '../redis/link.js';
import { MOST_WORK } from '../store/workspace.js';
import { originsOf } from './origins.js';

/** What one dry run may take. Its work bounds its memory too. */
const BOUND = { work: 24 * MOST_WORK, ms: 5_000 };
/** One that needs more than this starts again among the long ones, so that it holds up no short one. */
const SHORT_WORK = MOST_WORK / 2;
const MOST_WAITING = 64;
/** While there are commands to decide, a dry run rests this many times as long as it has worked. */
const REST = 3;

export const isDryRun = ({ name, id }: Job<unknown>) => name === DRY_RUN_JOB && senderOf(id!) !== undefined;

/** Answers a shop's dry runs beside its engine: one short and one long one at a time. */
export class DryRuns {
  private readonly lastIn = { short: Promise.resolve(), long: Promise.resolve() };
  private waiting = 0;

  constructor(
    private readonly engine: Engine,
    private readonly options: EngineOptions,
    private readonly link: Link,
  ) {}

  /** The job never fails and keeps nothing. If the reply is lost, its sender asks again. */
  async run(job: Job<unknown>): Promise<void> {
    const reply: Reply = [job.id!, [await this.answer(job)]];
    await this.link
      .session()
      .then(({ redis }) => redis.spublish(this.engine.keys.replies + senderOf(job.id!), JSON.stringify(reply)))
      .catch(() => this.link.drop());
  }

  private async answer(job: Job<unknown>): Promise<DryRunReply> {
    const command = parseCommand(job.data);
    if (isInvalid(command)) return withoutEffects(command);
    if (this.waiting >= MOST_WAITING)
      return { code: 'overloaded', message: `The worker has ${MOST_WAITING} dry runs to do already` };

    const caller = originsOf(job, 1, true)?.[0]?.caller;
    const endsAt = performance.now() + BOUND.ms;
    this.waiting++;
    try {
      const short = await this.inTurn('short', () => this.decide(command, caller, SHORT_WORK, endsAt));
      const again = async () => (performance.now() < endsAt ? this.decide(command, caller, BOUND.work, endsAt) : short);
      const answer = short?.complete ? short : await this.inTurn('long', again);
      return answer ?? { code: 'overloaded', message: 'Too much is overdue that must be done before the command' };
    } catch (error) {
      return { code: 'unavailable', message: messageOf(error) };
    } finally {
      this.waiting--;
    }
  }

  private async decide(command: Command, caller: string | undefined, mostWork: number, endsAt: number) {
    const { redis } = await this.link.session();
    let since = performance.now();
    return dryRun(redis, this.engine.keys, this.options, command, {
      caller,
      mayGoOn: async (work) => {
        if (work >= mostWork || performance.now() >= endsAt) return false;
        await this.rest(since);
        since = performance.now();
        return true;
      },
    });
  }

  private inTurn<T>(lane: keyof typeof this.lastIn, work: () => Promise<T>): Promise<T> {
    let since = 0;
    const done = this.lastIn[lane].then(() => ((since = performance.now()), work()));
    const rest = () => (lane === 'short' ? this.rest(since) : undefined);
    this.lastIn[lane] = done.then(rest, rest);
    return done;
  }

  private async rest(since: number): Promise<void> {
    if (!this.engine.isIdle) await sleep(Math.min(REST * (performance.now() - since), BOUND.ms / 10));
  }
}
