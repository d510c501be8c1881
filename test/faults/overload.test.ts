import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { clientOf, idleShop, order, own, queueOf, serve, sharedShop, spawn, stock } from './rig.js';

const notQueued = (reason) => ({ code: 'overloaded', message: expect.stringMatching(reason) });
const post = (service, command) =>
  service.request(`/v1/shops/main/commands/${command.type}`, { method: 'POST', body: JSON.stringify(command) });

/** Enqueues `size` orders at a time until some are refused. Returns the refusal, and how many were queued. */
async function fill(client, size, more) {
  let queued = 0;
  for (let round = 0; round < 1_000; round++) {
    const orders = Array.from({ length: size }, (_, i) => client.enqueue(order(`o${round}-${i}`, more)));
    const outcomes = await Promise.allSettled(orders);
    queued += outcomes.filter(({ status }) => status === 'fulfilled').length;
    const refusal = outcomes.find(({ reason }) => reason)?.reason;
    if (refusal) return { queued, refusal };
  }
  throw new Error('Nothing was refused');
}

test.each([
  ['the backlog limit', { STOCKADE_MAX_BACKLOG: '20' }, {}, 1, /not queued.*limit of 20 jobs/],
  ['maxmemory', {}, { maxmemory: '16mb' }, 500, /not queued.*maxmemory/],
])(
  'at %s new orders are refused, while holds are settled and the queue drains',
  async (_limit, more, settings, size, reason) => {
    const redis = await own(startSingle({ settings }));
    const env = { ...redis.env, ...more };
    const first = await serve(env);
    const client = await stock(clientOf(env));
    for (const id of ['paid', 'dropped']) await client.send(order(id, { holdMs: 600_000 }));
    await first.stop();

    const { queued, refusal } = await fill(client, size);
    expect(refusal).toMatchObject(notQueued(reason));
    expect(queued).toBeGreaterThanOrEqual(20 * size);
    // Redis is only just at its limit, and frees its clients' buffers while the next service starts.
    await redis.nodes[0].call('SET', 'ballast', 'x'.repeat(1_000_000));
    const response = await post(await spawn({ ...env, STOCKADE_ROLE: 'api' }), order('late'));
    await redis.nodes[0].call('DEL', 'ballast');
    expect([response.status, response.headers.has('retry-after')]).toEqual([503, true]);
    await client.enqueue({ id: 'pay', type: 'confirm-order', orderId: 'paid' });
    await client.enqueue({ id: 'drop', type: 'cancel-order', orderId: 'dropped' });

    await serve(env);
    await until(() => client.result('drop'));
    expect(await client.sale('gpu')).toMatchObject({ sold: queued + 1, held: 0 });
    expect(await client.result(refusal.id)).toBeNull();
    expect(await redis.nodes[0].call('INFO', 'errorstats')).not.toContain('OOM');
    await until(() => client.send(order('late')).catch(() => false));
  },
);

test('the backlog is bounded in bytes too', async () => {
  const { env } = await own(startSingle({ settings: { appendonly: 'no' } }));
  const client = await idleShop({ ...env, STOCKADE_DURABILITY: 'relaxed' });
  const data = { commands: ['x'.repeat(1024 * 1024)] };
  const queue = queueOf(env);
  for (let i = 0; i < 127; i++) await queue.add('batch', data);
  const { refusal, queued } = await fill(client, 100, { metadata: { note: 'x'.repeat(900) } });
  expect(refusal).toMatchObject(notQueued(/limit of 128 MiB/));
  expect(queued).toBeGreaterThan(0);
});

test('a client holds only so many commands, and keeps room for those that settle', async () => {
  const env = sharedShop();
  const client = await idleShop(env, { maxPending: 10 });
  const waiting = Array.from({ length: 10 }, (_, i) => client.send(order(`o${i}`)));
  await expect(client.send(order('more'))).rejects.toMatchObject(notQueued(/10 pending/));
  waiting.push(client.confirmOrder({ id: 'c', orderId: 'o0' }));
  await serve(env);
  expect((await Promise.all(waiting)).map(({ status }) => status)).toEqual(Array(11).fill('accepted'));
});

test('a worker takes only a few large jobs in hand, and a busy shop does not hold up another', async () => {
  const [busy, quiet] = [sharedShop(), sharedShop()];
  const [crowded, client] = await Promise.all([idleShop(busy), idleShop(quiet)]);
  const queue = queueOf(busy);
  for (let job = 0; job < 200; job++) {
    await queue.add('batch', { commands: Array.from({ length: 1_000 }, (_, i) => order(`o${job}-${i}`)) });
  }
  await serve({ ...busy, STOCKADE_SHOPS: [crowded.shop, client.shop].join() });
  await until(() => queue.getActiveCount());

  expect(await client.send(order('o'))).toMatchObject({ status: 'accepted' });
  const { waiting, active } = await queue.getJobCounts('waiting', 'active');
  expect(waiting).toBeGreaterThan(0);
  expect(active).toBeLessThanOrEqual(12);
});
