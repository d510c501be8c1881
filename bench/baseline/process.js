// A process of baseline (a): its worker, which takes one BullMQ job per command, its HTTP server, or both.
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { bullmqProducers } from '../drivers/bullmq.js';
import { scriptPerCommand } from './script.js';
import { BASELINE_QUEUE } from './state.js';
import { transactionPerCommand } from './transactions.js';

const { url, roles, technique, concurrency, autoPipelining } = JSON.parse(process.argv[2]);
const open = (options) => new Redis(url, { maxRetriesPerRequest: null, ...options });

async function work() {
  const decide =
    technique === 'script'
      ? scriptPerCommand(open({ enableAutoPipelining: autoPipelining }))
      : transactionPerCommand(
          technique,
          Array.from({ length: concurrency }, () => open()),
        );
  const worker = new Worker(BASELINE_QUEUE, (job) => decide({ type: job.name, ...job.data }), {
    connection: open({ enableAutoPipelining: autoPipelining }),
    concurrency,
    removeOnComplete: { count: 0 },
  });
  await worker.waitUntilReady();
}

/** Stockade's own Fastify server with one route, which checks the key, adds the job and answers with its result. */
async function listen() {
  const { COMMAND_ROUTE, createServer } = await import('../../dist/server/http/fastify.js');
  const [send] = (await bullmqProducers(url, BASELINE_QUEUE, {})).senders;
  const authorization = `Bearer ${process.env.STOCKADE_API_KEY}`;
  return createServer()
    .post(COMMAND_ROUTE, ({ headers, params, body }, reply) =>
      headers.authorization === authorization ? send({ type: params.type, ...body }) : reply.code(401).send(),
    )
    .listen({ host: '127.0.0.1', port: 0 });
}

process.on('disconnect', () => process.exit());
if (roles.includes('worker')) await work();
process.send(roles.includes('api') ? { url: await listen() } : {});
