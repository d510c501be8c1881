import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { queueName } from '../../dist/contract/names.js';
import { Link } from '../../dist/redis/link.js';
import { failure } from './failure.js';

const PATIENCE_MS = 5_000;
const POLL_MS = 150;

/** Adds BullMQ jobs with no options. A failover can lose one, so nothing is known until its return value is read. */
export class PlainProducer {
  #queues = new WeakMap();

  constructor(target, shop) {
    this.link = new Link(target, shop);
  }

  send({ type, ...data }) {
    return this.#run(type, data);
  }

  async sendBatch(commands) {
    return (await this.#run('batch', { commands })).results;
  }

  async #run(name, data) {
    const job = await this.#finished(name, data).catch(() => this.link.drop());
    if (!job) throw failure('outcome_unknown', 'The job was not seen to finish');
    if (!job.returnvalue) throw failure('failed job', job.failedReason);
    return job.returnvalue;
  }

  async #finished(name, data) {
    const queue = await this.#queue();
    const { id } = await queue.add(name, data);
    for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline;) {
      await sleep(POLL_MS);
      const { redis } = await this.link.session();
      const [added, finished] = await redis.hmget(queue.toKey(id), 'timestamp', 'finishedOn');
      if (added && !finished) continue;
      const job = await (await this.#queue()).getJob(id);
      // BullMQ numbers its jobs, so the number of one that was lost goes to another.
      return job?.finishedOn && JSON.stringify(job.data) === JSON.stringify(data) ? job : undefined;
    }
  }

  async #queue() {
    const { redis } = await this.link.session();
    if (!this.#queues.has(redis)) {
      const queue = new Queue(queueName(this.link.shop), { connection: redis }).on('error', () => undefined);
      this.#queues.set(redis, queue);
    }
    return this.#queues.get(redis);
  }
}
