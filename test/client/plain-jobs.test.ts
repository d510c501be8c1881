import { tally, times, user, verdictOf } from '../support/commerce.js';
import { openShop, until } from '../support/shop.js';

let shop;
beforeAll(async () => (shop = await openShop()));
afterAll(() => shop.close());

/** Adds a job as any BullMQ producer would, and gives it back once it has ended. */
async function finished(name, data, options = {}) {
  const { id } = await shop.queue.add(name, data, options);
  await until(async () => ['completed', 'failed'].includes(await shop.queue.getJobState(id)));
  return shop.queue.getJob(id);
}

test("a job's return value is its result, and a rejection completes the job too", async () => {
  expect(shop.queue.name).toBe(`stockade-{${shop.name}}`);
  const data = { id: 1, userId: 'ada', funds: 5 };
  const accepted = { id: '1', type: 'create-user', status: 'accepted', userId: 'ada', funds: 5 };
  expect((await finished('create-user', data)).returnvalue).toEqual(accepted);
  expect((await finished('create-user', { ...data, id: 2 })).returnvalue).toMatchObject({ reason: 'user_exists' });
  expect((await finished('create-user', { ...data, funds: 6 })).returnvalue).toMatchObject({ reason: 'id_conflict' });
  expect(await shop.client.createUser(data)).toEqual({ ...accepted, replayed: true });
});

test('the commands of a batch job succeed or fail one by one', async () => {
  const commands = [
    { id: 'b1', ...user('bob') },
    'nonsense',
    { id: 'b2', type: 'deposit', userId: 'bob', amount: -1 },
    { id: 'b2', type: 'deposit', userId: 'bob', amount: 3 },
    { id: 'b3', type: 'withdraw', userId: 'bob', amount: 4 },
    { id: 'b4', type: 'batch', commands: [] },
  ];
  const { results } = (await finished('batch', { commands })).returnvalue;
  expect(results.map(verdictOf)).toEqual([
    'accepted',
    'invalid',
    'invalid',
    'accepted',
    'insufficient_funds',
    'invalid',
  ]);
  expect((await finished('batch', { commands: [] })).returnvalue).toEqual({ results: [] });
});

test('a batch job may hold 1,000 commands', async () => {
  const commands = times(1_000, (i) => ({ id: `full-${i}`, ...user(`full-${i}`) }));
  expect(tally((await finished('batch', { commands })).returnvalue.results)).toEqual({ accepted: 1_000 });
});

const eve = { id: 'eve', ...user('eve') };

test.each([
  ['a bad field', 'create-user', { ...eve, funds: '5' }, /funds must be/],
  ['no id', 'create-user', { userId: 'eve' }, /id is required/],
  ['an unknown name', 'create-usr', { id: 'eve', userId: 'eve' }, /type must be one of/],
  ['a type that is not its name', 'deposit', eve, /type must be left out or match/],
  ['data that is not an object', 'create-user', [eve], /data must be an object/],
  ['no commands', 'batch', {}, /commands must be a list/],
  ['a field beside its commands', 'batch', { commands: [eve], atomic: true }, /"atomic" is not a known field/],
  ['1,001 commands', 'batch', { commands: times(1_001, () => eve) }, /at most 1000 commands/],
  ['more than 1 MiB', 'batch', { commands: [eve, 'é'.repeat(2 ** 19)] }, /at most 1048576 bytes/],
])('a job with %s fails without retries, and changes nothing', async (_name, name, data, reason) => {
  const job = await finished(name, data, { attempts: 5 });
  expect(job.failedReason).toMatch(reason);
  expect(job.attemptsMade).toBe(1);
  expect(await shop.client.result('eve')).toBeNull();
});
