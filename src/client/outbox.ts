import { setImmediate as nextTurnOfLoop } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import type { Command } from '../contract/commands.js';
import { BATCH_JOB, commandsOfJob, newSenderId, type Reply } from '../contract/jobs.js';
import { keysOf } from '../contract/names.js';
import { packRows, unpackRows } from '../contract/packing.js';
import type { Outcome, Result } from '../contract/results.js';
import { addAsText, keepQueued, queueOn } from '../queue/queue.js';
import { readJobEnd } from '../queue/stored-job.js';
import { Link } from '../redis/link.js';
import { subscribeOnceRoom } from '../redis/pressure.js';
import { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';
import { requireServed } from '../store/format.js';
import { isFinal } from './errors.js';

/** A larger job is packed and is not kept for the board: only its sender gets the results. */
const KEPT_JOB_COMMANDS = 16;

/** Commands as a job holds them. As text they are one object for the garbage collector, however many they are. */
export interface Payload {
  name: string;
  data: string;
  removeOnComplete?: true;
}

export interface OutgoingJob extends Payload {
  id: string;
  options: object;
}

export function payloadOf(commands: Command[], saved?: { bytes: number }): Payload {
  if (commands.length > KEPT_JOB_COMMANDS)
    return { name: BATCH_JOB, data: JSON.stringify({ packed: packRows(commands, saved) }), removeOnComplete: true };
  if (commands.length > 1) return { name: BATCH_JOB, data: JSON.stringify({ commands }) };
  const { type, ...data } = commands[0]!;
  return { name: type, data: JSON.stringify(data) };
}

const unpacked = new WeakMap<OutgoingJob, Command[]>();

/** Needed only when something has gone wrong, and then for each of the job's calls. */
export function commandsIn(job: OutgoingJob): Command[] {
  if (!unpacked.has(job)) unpacked.set(job, commandsOfJob(job.name, JSON.parse(job.data)) as Command[]);
  return unpacked.get(job)!;
}

/** A session, and the queue that adds jobs through it. */
export interface Producer {
  session: Session;
  queue: Queue;
}

/** A client's two connections to a shop: one adds jobs, and one hears the replies. They end together. */
export class Outbox {
  readonly senderId = newSenderId();
  private readonly link: Link;
  private readonly queues = new WeakMap<Session, Queue>();

  constructor(
    private readonly target: RedisTarget,
    private readonly shop: string,
    private readonly onReply: (jobId: string, outcomes: Outcome[]) => void,
  ) {
    this.link = new Link(target, shop, (session) => this.prepare(session));
  }

  /** `look` runs on the producer before it is handed over, and again on the next one if its connection fails. */
  open(look?: (producer: Producer) => Promise<void>): Promise<Producer> {
    return this.link.use(async (session) => {
      const producer = { session, queue: this.queues.get(session)! };
      await look?.(producer);
      return producer;
    }, isFinal);
  }

  /** Adding a job that is already there changes nothing. */
  async add({ queue }: Producer, { id, name, data, options, removeOnComplete }: OutgoingJob): Promise<void> {
    await addAsText(queue, name, data, { jobId: id, removeOnComplete, ...options });
  }

  /** Resolves once a job that is being added can no longer be lost. It follows the job without waiting for it. */
  async secure({ session }: Producer, job: OutgoingJob, adding: Promise<unknown>): Promise<void> {
    const secure = () => Promise.all([keepQueued(session.redis, this.shop, job.id), session.fenced()]);
    const [, [found]] = await Promise.all([adding, nextTurnOfLoop().then(secure)]);
    // Either the job is finished and gone, or this overtook it.
    if (!found) await secure();
  }

  /** What became of a job whose reply has not come. */
  async lookUp({ session }: Producer, job: OutgoingJob): Promise<Outcome[] | 'queued' | 'gone'> {
    const end = await readJobEnd(session.redis, this.shop, job.id);
    if (typeof end === 'string') return end;
    const { cause, returned } = end;
    if (cause) return commandsIn(job).map(({ id, type }) => ({ id, type, status: 'failed', message: cause }));
    return job.name === BATCH_JOB ? (returned as { results: Outcome[] }).results : [returned as Result];
  }

  close(): void {
    this.link.close();
  }

  private async prepare(session: Session): Promise<void> {
    await requireServed(session.redis, this.shop);
    const listener = await Session.open(this.target, this.shop);
    listener.redis.once('end', () => session.close());
    session.redis.once('end', () => listener.close());
    // Redis ends the subscription when the shop's slot moves.
    listener.redis.once('moved', () => session.close());
    if (!session.isOpen) listener.close();
    listener.redis.on('smessage', (_channel: string, message: string) => {
      const [jobId, packed] = JSON.parse(message) as Reply;
      this.onReply(jobId, unpackRows(packed) as Outcome[]);
    });
    await subscribeOnceRoom(() => listener.redis.ssubscribe(keysOf(this.shop).replies + this.senderId));
    this.queues.set(session, queueOn(session.redis, this.shop));
  }
}
