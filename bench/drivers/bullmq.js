import { Queue, QueueEvents } from 'bullmq';
import { Redis } from 'ioredis';

/** A tuned plain producer: one job per command, added in bulk, with results taken from the event stream. */
export async function bullmqProducer(url, queueName, jobOptions) {
  const connection = new Redis(url, { maxRetriesPerRequest: null });
  const queue = new Queue(queueName, { connection });
  const events = new QueueEvents(queueName, { connection, lastEventId: '0' });
  await events.waitUntilReady();

  const waiting = new Map();
  events.on('completed', ({ jobId, returnvalue }) => {
    waiting.get(jobId)?.(returnvalue);
    waiting.delete(jobId);
  });
  let jobs = [];
  function flush() {
    const added = jobs.length === 1 ? queue.add(jobs[0].name, jobs[0].data, jobs[0].opts) : queue.addBulk(jobs);
    jobs = [];
    return added;
  }
  return {
    send: ({ type, ...data }) =>
      new Promise((resolve) => {
        waiting.set(data.id, resolve);
        if (jobs.push({ name: type, data, opts: { jobId: data.id, ...jobOptions } }) === 1) setImmediate(flush);
      }),
    async close() {
      await events.close();
      connection.disconnect();
    },
  };
}
