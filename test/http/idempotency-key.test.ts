import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { spawnService } from '../support/service.js';
import { openShop, sharedRedisUrl, until } from '../support/shop.js';
import { justNow, stockade } from '../upkeep/fixtures.js';
import { bearer, callerOf, expectProblem } from './requests.js';

let shop, api;

beforeAll(async () => {
  shop = await openShop();
  api = await spawnService({ REDIS_URL: sharedRedisUrl, STOCKADE_SHOPS: shop.name, STOCKADE_ROLE: 'api' });
});
afterAll(() => Promise.all([api?.stop(), shop?.close()]));

const deposit = (key, fields, headers) =>
  callerOf(api, shop.name).post(
    'commands/deposit',
    { amount: 5, ...fields },
    { headers: { 'idempotency-key': key, ...headers } },
  );

test('a command that was recorded or queued under a key with its quotes does not run again', async () => {
  const fields = { userId: 'ada', amount: 5 };
  await shop.send('create-user', { userId: 'ada' });
  await shop.send('deposit', { id: '"recorded"', ...fields });
  await shop.queue.pause();
  await shop.queue.add('deposit', { id: '"queued"', ...fields });

  expect((await deposit('"queued"', fields, { prefer: 'respond-async' })).body.id).toBe('"queued"');
  await shop.queue.resume();
  expect((await deposit('"recorded"', fields)).body).toMatchObject({ id: '"recorded"', replayed: true });
  await until(async () => (await shop.queue.getJobCountByTypes('waiting', 'active')) === 0);
  expect((await shop.client.user('ada')).funds).toBe(10);
});

test.each([
  ['"k-1"', 'k-1'],
  [String.raw`"a\"b\\c"`, String.raw`a"b\c`],
  [`"${'x'.repeat(128)}"`, 'x'.repeat(128)],
  ['"open', '"open'],
])('the key %s is the id %s', async (key, id) => {
  await shop.send('create-user', { userId: id });
  expect((await deposit(key, { userId: id })).body).toMatchObject({ id, status: 'accepted' });
  for (const again of [deposit(id, { userId: id }), deposit(key, { userId: id }), deposit(key, { userId: id, id })]) {
    expect((await again).body).toMatchObject({ id, replayed: true });
  }
  expect((await shop.client.user(id)).funds).toBe(5);
  expectProblem(await deposit(key, { userId: id, id: 'other' }), 400, 'invalid', /Idempotency-Key/);
});

describe('a key that is sent more than once', () => {
  /** Sends each key as a header line of its own, which fetch would not. */
  async function depositUnder(keys, fields) {
    const headers = { ...bearer(api.apiKey), 'content-type': 'application/json', 'idempotency-key': keys };
    const sent = request(`${api.url}/v1/shops/${shop.name}/commands/deposit`, { method: 'POST', headers });
    const [response] = await once(sent.end(JSON.stringify({ amount: 5, ...fields })), 'response');
    return json(response);
  }

  test('is one id, or is refused', async () => {
    const fields = { userId: 'cy' };
    await shop.send('create-user', fields);
    expect(await depositUnder(['k'], fields)).toMatchObject({ id: 'k', funds: 5 });
    for (const keys of ['k|k', 'k|"k"|k']) {
      expect(await depositUnder(keys.split('|'), fields)).toMatchObject({ id: 'k', replayed: true });
    }
    for (const keys of ['k|k', 'k, k']) {
      expect(await depositUnder(keys.split('|'), { ...fields, id: 'k' })).toMatchObject({ replayed: true });
    }
    for (const keys of ['k|other', 'k, k', 'k,k', '"k", "k"']) {
      const refusal = { status: 400, detail: expect.stringContaining('Idempotency-Key') };
      expect(await depositUnder(keys.split('|'), fields)).toMatchObject(refusal);
    }
    expect((await shop.client.user('cy')).funds).toBe(5);
    expect(await depositUnder(['a,b'], fields)).toMatchObject({ id: 'a,b' });
    expect(await depositUnder(['"7,7"'], fields)).toMatchObject({ id: '7,7' });
  });

  test('replays a command that was recorded under the joined values', async () => {
    const fields = { userId: 'dee', amount: 5 };
    await shop.send('create-user', { userId: 'dee' });
    await shop.send('deposit', { id: 'j, j', ...fields });
    for (const keys of [['j', 'j'], ['j, j']])
      expect(await depositUnder(keys, fields)).toMatchObject({ replayed: true });
  });
});

test('a key whose result was pruned gets 410, in either form and on either route', async () => {
  const fields = { userId: 'bob', amount: 5 };
  await shop.send('create-user', { userId: 'bob' });
  for (const id of ['"old"', 'new']) await shop.send('deposit', { id, ...fields });
  await until(async () => (await shop.queue.getActiveCount()) === 0);
  expect(
    (await stockade(shop, 'prune', '--unfulfilled', '--before', new Date(await justNow(shop)).toISOString())).code,
  ).toBe(0);

  for (const key of ['"old"', '"new"', 'new']) {
    const waited = await deposit(key, fields);
    expectProblem(waited, 410, 'id_pruned');
    expect(waited.body.reason).toBe('id_pruned');
    expect((await deposit(key, fields, { prefer: 'respond-async' })).body).toEqual(waited.body);
  }
  expect((await shop.client.user('bob')).funds).toBe(10);
});
