// A baseline's worker process: one BullMQ job per command.
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { scriptPerCommand } from './script.js';
import { BASELINE_QUEUE } from './state.js';
import { transactionPerCommand } from './transactions.js';

const { url, technique, concurrency, autoPipelining } = JSON.parse(process.argv[2]);
const open = (options) => new Redis(url, { maxRetriesPerRequest: null, ...options });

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
process.on('disconnect', () => process.exit());
process.send({});
