import { Queue, QueueEvents } from 'bullmq';
import { Redis } from 'ioredis';
import { times } from '../commands.js';

/**
 * Plain producers: one job per command, each producer on a connection of its own. With `inBulk`, the jobs of one
 * turn share an `addBulk`. They take their results from one reader of the event stream, which favours them.
 */
export async function bullmqProducers(url, queueName, { clients = 1, inBulk = true, jobOptions }) {
  const connections = times(clients, () => new Redis(url, { maxRetriesPerRequest: null }));
  const events = new QueueEvents(queueName, { connection: connections[0], lastEventId: '0' });
  await events.waitUntilReady();

  const waiting = new Map();
  events.on('completed', ({ jobId, returnvalue }) => {
    waiting.get(jobId)?.(returnvalue);
    waiting.delete(jobId);
  });

  function senderOn(connection) {
    const queue = new Queue(queueName, { connection });
    const add = ({ name, data, opts }) => queue.add(name, data, opts);
    const jobs = [];
    const flush = () => (jobs.length === 1 ? add(jobs.pop()) : queue.addBulk(jobs.splice(0)));
    return ({ type, ...data }) =>
      new Promise((resolve) => {
        waiting.set(data.id, resolve);
        const job = { name: type, data, opts: { jobId: data.id, ...jobOptions } };
        if (!inBulk) void add(job);
        else if (jobs.push(job) === 1) setImmediate(flush);
      });
  }
  return {
    senders: connections.map(senderOn),
    async close() {
      await events.close();
      for (const connection of connections) connection.disconnect();
    },
  };
}
