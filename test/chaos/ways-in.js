// The ways in beside the client. Each answers and fails as the client does.
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { queueName } from '../../dist/contract/names.js';
import { Link } from '../../dist/redis/link.js';

const PATIENCE_MS = 5_000;
const POLL_MS = 150;

/** An error with a `code`, as the client's errors have. */
export const failure = (code, message) => Object.assign(new Error(message), { code });

/** Sends commands to any service that is running. */
export class HttpCaller {
  constructor(shop, workers, random) {
    Object.assign(this, { shop, workers, random });
  }

  async send({ type, id, ...fields }) {
    // A header cannot carry every id.
    const request = /^[\w:-]+$/.test(id) ? [fields, { 'idempotency-key': id }] : [{ id, ...fields }];
    const { status, body } = await this.#post(`/${type}`, ...request);
    if (status === 410) return { id, type, status: 'rejected', reason: body.code };
    if (status === 200 && body.status === 'accepted') return body;
    if (status === 409 && body.status === 'rejected' && body.reason !== 'id_pruned') return body;
    throw problem(status, body);
  }

  async sendBatch(commands) {
    const { status, body } = await this.#post('', { commands });
    if (status !== 200) throw problem(status, body);
    return body.results;
  }

  async enqueue({ type, ...fields }) {
    const { status, body } = await this.#post(`/${type}`, fields, { prefer: 'respond-async' });
    if (status !== 202) throw problem(status, body);
  }

  async #post(path, body, headers) {
    const worker = this.random.pick(this.workers.filter(({ url }) => url));
    if (!worker) throw failure('unavailable', 'No service is running');
    try {
      return await worker.request(`/v1/shops/${this.shop}/commands${path}`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
    } catch (error) {
      throw failure('outcome_unknown', error.message);
    }
  }
}

const STATUS_OF = { id_pruned: 410, unavailable: 503, overloaded: 503, outcome_unknown: 504 };

function problem(status, body) {
  return STATUS_OF[body.code] === status
    ? failure(body.code, body.detail)
    : failure(`HTTP ${status}`, JSON.stringify(body));
}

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
