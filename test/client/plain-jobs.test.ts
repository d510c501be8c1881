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

/** The same for data that BullMQ's own producer could not have written. */
async function failedWithText(name, text) {
  const { id } = await shop.queue.add(name, {}, { delay: 600_000 });
  const job = await shop.queue.getJob(id);
  await shop.redis.hset(shop.queue.toKey(id), 'data', text);
  await job.promote();
  await until(async () => (await shop.queue.getJobState(id)) === 'failed');
  return shop.redis.hmget(shop.queue.toKey(id), 'failedReason', 'stacktrace');
}

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const wideRow = Object.fromEntries(times(6_000, (i) => [`f${i}`, 0]));
const repeated = (row) => JSON.stringify({ packed: [row, ...times(999, () => [0])] });

test.each([
  ['data that is not JSON', 'add-codes', '{"codes": [SECRET-1]}', /^invalid: data must be JSON$/],
  ['deep nesting', 'create-user', `{"id":"eve","userId":"eve","name":${nested(100_000)}}`, /^invalid: name must/],
  ['deep nesting past the size limit', 'batch', `{"commands":${nested(600_000)}}`, /^invalid: .*(deeply|at most)/],
  ['far too much text', 'deposit', `"${'x'.repeat(9 * 2 ** 20)}"`, /^invalid: a job may carry at most/],
  ['a packed row of 6,000 fields that repeats', 'batch', repeated({ ...eve, ...wideRow }), /^invalid: packed must/],
  ['a packed line of 6,000 fields that repeats', 'batch', repeated({ ...eve, lines: [wideRow] }), /^invalid: packed/],
  ['a packed long value that repeats', 'batch', repeated({ ...eve, name: 'x'.repeat(9_999) }), /^invalid: packed/],
  ['codes as its fields', 'add-codes', '{"id":"c","saleId":"s","SECRET-1":1,"secretive":1}', /not a known field/],
  ['codes beside its commands', 'batch', '{"SECRET-1":1}', /not a known field/],
  [
    'a code that cannot be typed',
    'add-codes',
    '{"id":"c","saleId":"s","codes":["A","SECRET\\u200b"]}',
    /codes\[1\].*U\+200B/,
  ],
])('a job with %s fails as malformed, and quotes nothing', async (_what, name, text, reason) => {
  const [failedReason, stack] = await failedWithText(name, text);
  expect(failedReason).toMatch(reason);
  expect(failedReason + stack).not.toMatch(/secret/i);
});

test('spaces and escapes do not count toward the size of a job', async () => {
  const padded = JSON.stringify({ id: 'roomy', userId: 'roomy', funds: -1 }) + ' '.repeat(2 ** 21);
  expect((await failedWithText('create-user', padded))[0]).toMatch(/funds must be/);
});
