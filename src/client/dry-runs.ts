import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from '../contract/commands.js';
import { DRY_RUN_JOB, type DryRun, type DryRunReply } from '../contract/dry-run.js';
import { StockadeError } from '../contract/errors.js';
import { fitsInJob, TOO_LARGE } from '../contract/jobs.js';
import { originsOption } from '../contract/origins.js';
import type { RedisTarget } from '../redis/target.js';
import { Admission } from './admission.js';
import { unavailable } from './errors.js';
import { Outbox, type OutgoingJob, type Producer } from './outbox.js';

/** A reply can be missed, and a job lost in a failover, so the job is added again. That is harmless if it is queued. */
const ASK_AGAIN_MS = 1_000;
const MOST_PENDING = 256;

/** Asks the workers for dry runs, since only they have the plug-ins. It connects when it is first used. */
export class DryRunSender {
  private readonly outbox: Outbox;
  private readonly admission: Admission;
  private readonly pending = new Map<string, (reply: object) => void>();
  private serial = 0;

  constructor(
    target: RedisTarget,
    shop: string,
    private readonly timeoutMs: number,
  ) {
    this.admission = new Admission(shop);
    this.outbox = new Outbox(target, shop, (jobId, [reply]) => this.pending.get(jobId)?.(reply!));
  }

  async send(command: Command, caller: string | undefined): Promise<DryRun> {
    const refuse = ({ code, message }: Exclude<DryRunReply, DryRun>) =>
      new StockadeError(code, `The dry run has no answer. ${message.replace(/\.$/, '')}.`, { ids: [command.id] });
    if (!fitsInJob(command)) throw refuse({ code: 'invalid', message: `It is too large: ${TOO_LARGE}` });
    if (this.pending.size >= MOST_PENDING)
      throw refuse({ code: 'overloaded', message: `This client is at its limit of ${MOST_PENDING} pending dry runs` });

    const job: OutgoingJob = {
      id: `reply~${this.outbox.senderId}~dry-run-${this.serial++}`,
      name: DRY_RUN_JOB,
      data: JSON.stringify(command),
      removeOnComplete: true,
      // Someone is about to act on the answer, so it does not wait behind a backlog.
      options: { lifo: true, ...originsOption([{ size: 1, origin: caller ? { caller } : undefined }]) },
    };
    const reply = await this.ask(job, command).catch((error: unknown) => Promise.reject(refuse(unavailable(error))));
    if ('dryRun' in reply) return reply as DryRun;
    if ('code' in reply) throw refuse(reply as Exclude<DryRunReply, DryRun>);
    throw refuse({ code: 'unavailable', message: 'It needs a later version of the worker than the one that met it' });
  }

  /** Dry runs under way end at once, since nothing depends on them. */
  close(): void {
    for (const answer of this.pending.values()) answer({ code: 'unavailable', message: 'The client is closed' });
    this.outbox.close();
  }

  private async ask(job: OutgoingJob, command: Command): Promise<object> {
    const replied = new Promise<object>((resolve) => this.pending.set(job.id, resolve));
    const over = new AbortController();
    const { signal } = over;
    let producer: Producer | undefined;

    const keepAsking = async (): Promise<never> => {
      for (;;) {
        const opened = await this.outbox.open((it) => this.admission.refresh(it));
        const overload = !producer && this.admission.overload([command]);
        if (overload) throw new StockadeError('overloaded', overload);
        signal.throwIfAborted();
        await this.outbox.add((producer = opened), job).catch(() => opened.session.close());
        await sleep(ASK_AGAIN_MS, undefined, { signal });
      }
    };
    const giveUp = async (): Promise<never> => {
      await sleep(this.timeoutMs, undefined, { signal });
      // Without a worker, such jobs would pile up.
      void producer?.queue.remove(job.id).catch(() => undefined);
      throw new Error(`No worker answered within ${this.timeoutMs} ms`);
    };
    try {
      return await Promise.race([replied, keepAsking(), giveUp()]);
    } finally {
      over.abort();
      this.pending.delete(job.id);
    }
  }
}
