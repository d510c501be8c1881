// Sends commands as plain BullMQ jobs, with no Stockade code. Any language that BullMQ supports can do the same.
//   REDIS_URL=$(cat .stockade/redis-url) npx jiti examples/bullmq-producer.ts
import { Queue, QueueEvents } from 'bullmq';

const QUEUE = 'stockade-{main}';
const connection = { url: process.env.REDIS_URL };
if (!connection.url) throw new Error('Set REDIS_URL');

const queue = new Queue(QUEUE, { connection });
const events = new QueueEvents(QUEUE, { connection });
await events.waitUntilReady();

/** A job's name is the command's type, its data the other fields, and its return value the result. */
async function send(type: string, fields: object) {
  const job = await queue.add(type, fields);
  // A time-out leaves the outcome unknown. The same `id` is safe to send again, and gets the first result.
  return job.waitUntilFinished(events, 30_000);
}

try {
  // The commands of a batch are decided in order, and succeed or fail one by one.
  await send('batch', {
    commands: [
      { type: 'create-user', id: 'example-smith', userId: 'smith' },
      { type: 'create-user', id: 'example-knight', userId: 'knight', funds: 100 },
      { type: 'grant-item', id: 'example-forge', userId: 'smith', itemId: 'sword' },
      { type: 'list-item', id: 'example-list', sellerId: 'smith', itemId: 'sword', price: 30 },
    ],
  });
  const purchase = { id: 'example-buy', buyerId: 'knight', sellerId: 'smith', itemId: 'sword', maxPrice: 30 };
  console.log(JSON.stringify(await send('purchase-item', purchase)));
} finally {
  await Promise.all([queue.close(), events.close()]);
}
