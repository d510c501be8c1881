import { randomBytes } from 'node:crypto';
import { Queue } from 'bullmq';
import type { Command } from '../contract/commands.js';
import { BATCH_JOB, type Reply } from '../contract/jobs.js';
import { keysOf, queueName } from '../contract/names.js';
import type { Outcome, Result } from '../contract/results.js';
import { Link } from '../redis/link.js';
import { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';
import { requireServed } from '../store/served.js';
import { isFinal } from './errors.js';

export interface OutgoingJob {
  id: string;
  commands: Command[];
  /** Too large to keep for the board: it is removed on completion, and only its sender gets the results. */
  transient: boolean;
}

/** A session, and the queue that adds jobs through it. */
export interface Post {
  session: Session;
  queue: Queue;
}

/** A client's two connections to a shop: one adds jobs, and one hears the replies. They end together. */
export class Outbox {
  readonly senderId = randomBytes(12).toString('hex');
  private readonly link: Link;
  private readonly queues = new WeakMap<Session, Queue>();

  constructor(
    private readonly target: RedisTarget,
    private readonly shop: string,
    private readonly onReply: (reply: Reply) => void,
  ) {
    this.link = new Link(target, shop, (session) => this.prepare(session));
  }

  /** `look` runs on the post before it is handed over, and again on the next one if its connection fails. */
  open(look?: (post: Post) => Promise<void>): Promise<Post> {
    return this.link.use(async (session) => {
      const post = { session, queue: this.queues.get(session)! };
      await look?.(post);
      return post;
    }, isFinal);
  }

  /** Adding a job that is already there changes nothing. */
  async add({ queue }: Post, { id, commands, transient }: OutgoingJob): Promise<void> {
    const options = { jobId: id, ...(transient && { removeOnComplete: true }) };
    if (commands.length > 1) {
      await queue.add(BATCH_JOB, { commands }, options);
    } else {
      const { type, ...data } = commands[0]!;
      await queue.add(type, data, options);
    }
  }

  /** What became of a job whose reply has not come. */
  async trace({ session, queue }: Post, { id, commands }: OutgoingJob): Promise<Outcome[] | 'queued' | 'gone'> {
    const fields = ['name', 'returnvalue', 'failedReason', 'finishedOn'];
    const [name, returned, failed, finished] = await session.redis.hmget(queue.toKey(id), ...fields);
    if (returned) {
      const value = JSON.parse(returned) as Result & { results: Outcome[] };
      return name === BATCH_JOB ? value.results : [value];
    }
    if (failed && finished) return commands.map(({ id, type }) => ({ id, type, status: 'failed', message: failed }));
    return name ? 'queued' : 'gone';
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
    listener.redis.on('smessage', (_channel: string, message: string) => this.onReply(JSON.parse(message) as Reply));
    await listener.redis.ssubscribe(keysOf(this.shop).replies + this.senderId);

    const queue = new Queue(queueName(this.shop), {
      connection: session.redis,
      skipMetasUpdate: true,
      skipVersionCheck: true,
    });
    // Each call reports its own error; without a listener BullMQ would print it as well.
    queue.on('error', () => undefined);
    this.queues.set(session, queue);
  }
}
