import { connect } from '../../src/client/index.js';
import { methodNameOf } from '../../src/client/shop-client.js';
import { commandTypes } from '../../src/contract/commands.js';
import { commandsOfJob } from '../../src/contract/jobs.js';
import { line, order, sale, sum, tally, times, user, verdictOf } from '../support/commerce.js';
import { freshShopName, openShop, sharedRedisUrl, until } from '../support/shop.js';

// The shop starts without a worker, so that a test can look at the jobs before they are taken.
let shop, client;
beforeEach(async () => ({ client } = shop = await openShop({ strategies: [] })));
afterEach(() => shop.close());

const newUser = (id, fields) => ({ id, ...user(id), ...fields });
const sizeOf = (job) => commandsOfJob(job.name, job.data).length;

/** The waiting jobs, once they hold this many commands. */
const jobsHolding = (count) =>
  until(async () => {
    const jobs = await shop.queue.getWaiting();
    return sum(jobs.map(sizeOf)) === count && jobs;
  });

test('a lone command is a job with its own name, whose id is not the caller’s', async () => {
  const sending = client.deposit({ id: 'active', userId: 'ada', amount: 5 });
  const jobs = await jobsHolding(1);
  shop.addWorker();

  expect(jobs.map(({ name, data }) => ({ name, data }))).toEqual([
    { name: 'deposit', data: { id: 'active', userId: 'ada', amount: 5 } },
  ]);
  expect(jobs[0].id).not.toContain('active');
  expect(await sending).toEqual({
    id: 'active',
    type: 'deposit',
    status: 'rejected',
    reason: 'unknown_user',
    userId: 'ada',
  });
});

test('a burst shares jobs, and each caller gets its own result', async () => {
  const sending = times(1_200, (i) => client.send(newUser(i, { funds: i })));
  const jobs = await jobsHolding(1_200);
  shop.addWorker();

  expect(jobs.length).toBeLessThan(10);
  expect(jobs.every((job) => job.name === 'batch' && sizeOf(job) <= 1_000)).toBe(true);
  expect(await Promise.all(sending)).toMatchObject(times(1_200, (i) => ({ id: String(i), funds: i })));
});

test('a burst of large commands is split into jobs of at most 1 MiB', async () => {
  const codes = times(1_000, (i) => String(i).padEnd(128, 'x'));
  const sending = times(20, (id) => client.addCodes({ id, saleId: 'none', codes }));
  const jobs = await jobsHolding(20);
  shop.addWorker();

  expect(Math.max(...jobs.map((job) => JSON.stringify(job.data).length))).toBeLessThanOrEqual(2 ** 20);
  expect(tally(await Promise.all(sending))).toEqual({ unknown_sale: 20 });
});

test('each command has a method, whose name decides the type', async () => {
  for (const type of commandTypes) {
    expect(await client[methodNameOf(type)]({ id: 'c', type: 'other' })).toMatchObject({
      id: 'c',
      type,
      reason: 'invalid',
    });
  }
  expect(await shop.queue.getWaitingCount()).toBe(0);
});

test('changing a command after sending it changes nothing', async () => {
  shop.addWorker();
  await shop.send('create-sale', { saleId: 's', stock: 9 });
  const command = order('ada', line('s'), { id: 'o', metadata: { cart: '1' } });
  const sending = client.send(command);
  command.lines[0].quantity = 9;
  command.metadata.cart = '2';
  await sending;
  expect(await client.order('o')).toMatchObject({ lines: [{ quantity: 1 }], metadata: { cart: '1' } });
});

describe('sendBatch', () => {
  beforeEach(() => void shop.addWorker());

  test('decides 1,000 commands in order, beside other batches', async () => {
    const batchOf = (userId) => [
      newUser(userId),
      ...times(999, (i) => ({ id: `${userId}${i}`, type: 'deposit', userId, amount: 1 })),
    ];
    for (const results of await Promise.all(['a', 'b', 'c'].map((userId) => client.sendBatch(batchOf(userId))))) {
      expect(results.map((result) => result.funds)).toEqual(times(1_000, (i) => i));
    }
  });

  test('gives each command its own outcome, in its place', async () => {
    const results = await client.sendBatch([
      null,
      newUser('a'),
      { id: 'x', type: 'nap' },
      { ...newUser('a'), id: 'b' },
      newUser('c'),
    ]);
    expect(results.map(verdictOf)).toEqual(['invalid', 'accepted', 'invalid', 'user_exists', 'accepted']);
    expect(await client.sendBatch([newUser('d')])).toMatchObject([{ id: 'd', status: 'accepted' }]);
    expect(await client.sendBatch([])).toEqual([]);
  });

  test.each([
    ['1,001 commands', times(1_001, newUser), /at most 1000/],
    ['more than 1 MiB', times(1_000, (i) => newUser(i, { metadata: { note: 'x'.repeat(1_000) } })), /1048576 bytes/],
    ['what is not a list', newUser(0), /must be a list/],
  ])('refuses %s as a whole', async (_name, commands, message) => {
    await expect(client.sendBatch(commands)).rejects.toMatchObject({
      code: 'invalid',
      message: expect.stringMatching(message),
    });
    await client.send(newUser('later'));
    expect(await client.user(0)).toBeNull();
  });
});

test('enqueue resolves with no worker running, and the result follows', async () => {
  expect(await client.enqueue(newUser(42))).toEqual({ id: '42' });
  expect(await client.result(42)).toBeNull();
  await expect(client.enqueue(sale('s', { id: 'bad' }))).rejects.toMatchObject({ code: 'invalid', id: 'bad' });
  shop.addWorker();
  expect(await until(() => client.result(42))).toMatchObject({ status: 'accepted', userId: '42' });
});

test('a time-out is an unknown outcome that carries the id, which is safe to send again', async () => {
  const hasty = await connect({ url: sharedRedisUrl, shop: shop.name, timeoutMs: 3_000 });
  await expect(hasty.send(newUser('a'))).rejects.toMatchObject({ code: 'outcome_unknown', id: 'a' });
  await hasty.close();
  shop.addWorker();
  await until(() => client.result('a'));
  expect(await client.send(newUser('a'))).toMatchObject({ status: 'accepted', replayed: true });
});

test('close waits for calls under way, and refuses new ones', async () => {
  const sending = client.send(newUser('a'));
  const closing = client.close();
  await expect(client.send(newUser('b'))).rejects.toMatchObject({ code: 'unavailable', id: 'b' });
  shop.addWorker();
  await closing;
  expect(await sending).toMatchObject({ status: 'accepted' });
});

test('a shop that was never served is refused, and leaves no keys', async () => {
  const name = freshShopName();
  await expect(connect({ url: sharedRedisUrl, shop: name })).rejects.toMatchObject({ code: 'unknown_shop' });
  await expect(connect({ url: sharedRedisUrl, shop: 'a}b' })).rejects.toMatchObject({ code: 'invalid' });
  expect(await shop.redis.keys(`*${name}*`)).toEqual([]);
});
