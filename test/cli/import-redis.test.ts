import { Redis } from 'ioredis';
import { importClassic } from '../../src/operations/import/classic.js';
import { ImportReport } from '../../src/operations/import/report.js';
import { startThrowawayRedis } from '../../src/local/redis-server.js';
import { pruneAll } from './prune-all.js';
import { useShop } from './stockade.js';

const cli = useShop();
let server, source;
const importing = (...options) => cli.json(['import', 'redis', server.url, ...options]);
const writesSoFar = async () => /rdb_changes_since_last_save:(\d+)/.exec(await source.info('persistence'))[1];

beforeAll(async () => {
  server = await startThrowawayRedis();
  source = new Redis(server.url);
});
afterAll(async () => {
  source.disconnect();
  await server.stop();
});
beforeEach(async () => {
  await source.flushdb();
  await source.hset('users:17', { name: 'Frank', funds: 43, email: 'f@example.com' });
  await source.hset('users:bill@example.com', { name: 'Bill', funds: 125 });
  await source.sadd('inventory:17', 'ItemL', 'ItemN');
  await source.zadd('market', 97, 'ItemM.17', 0, 'ItemO.bill@example.com');
});

test('takes over a market, leaves the source alone, and doubles nothing after trade', async () => {
  const { client, send } = cli.shop;
  const writes = await writesSoFar();
  expect(await importing('--dry-run')).toMatchObject({ code: 0, rows: 6, started: false });
  expect(await client.user(17)).toBeNull();

  const report = await importing();
  expect(report).toMatchObject({ code: 0, imported: 6 });
  expect(report.notes).toContain('Ignored fields: "email".');
  expect(await client.user(17)).toMatchObject({ name: 'Frank', funds: 43, items: ['ItemL', 'ItemN'] });
  await send('purchase-item', { buyerId: 'bill@example.com', sellerId: 17, itemId: 'ItemM', maxPrice: 97 });

  expect(await importing()).toMatchObject({ code: 0, imported: 0, alreadyThere: 6 });
  expect(await client.user(17)).toMatchObject({ funds: 140, items: ['ItemL', 'ItemN'], listings: [] });
  expect((await client.market()).items).toEqual([{ itemId: 'ItemO', sellerId: 'bill@example.com', price: 0 }]);
  expect(await writesSoFar()).toBe(writes);
});

test('knows what it took over after a prune', async () => {
  const { client, send, redis, keys } = cli.shop;
  await importing();
  await send('purchase-item', { buyerId: 'bill@example.com', sellerId: 17, itemId: 'ItemM', maxPrice: 97 });
  await redis.del(keys.imported);
  await pruneAll(cli.shop);

  expect(await importing()).toMatchObject({ code: 0, imported: 0, alreadyThere: 6 });
  expect(await client.user(17)).toMatchObject({ funds: 140, items: ['ItemL', 'ItemN'], listings: [] });
  await source.hset('users:17', { name: 'Another Frank' });
  expect((await importing()).problems[0]).toEqual({
    key: 'users:17',
    message: expect.stringMatching(/imported before/),
  });
});

test('lists every conflict, and imports the rest only when asked', async () => {
  const { client, send } = cli.shop;
  await send('create-user', { userId: 'taken' });
  for (const [id, funds] of Object.entries({ taken: 0, half: '0.5', owing: -1, 'v2.17': 0 })) {
    await source.hset(`users:${id}`, { funds });
  }
  await source.set('users:count', 4);
  await source.hset(Buffer.from('users:Zoë', 'latin1'), { funds: 1 });
  await source.sadd('inventory:ghost', 'ItemG');
  await source.sadd('inventory:taken', 'ItemT');
  await source.sadd('inventory:17', 'v1.5');
  await source.zadd('market', 9.99, 'ItemP.17', 1, 'ItemL.17', 1, 'ItemQ.ghost', 1, 'Axe.v2.17', 1, 'Axe.v3.17');

  const report = await importing();
  expect(report).toMatchObject({ code: 1, started: false });
  const expected = [
    /^users:count is a string/,
    /^users:Zo. is not UTF-8/,
    /^users:half funds is "0.5"/,
    /^users:owing funds is "-1"/,
    /^users:taken already exists/,
    /^inventory:ghost .*no such user/,
    /^inventory:taken .*owner has a conflict/,
    /^inventory:17 item "v1.5".*without dots/,
    /^market .*price is "9.99"/,
    /^market item "ItemL".*also in inventory:17/,
    /^market member "ItemQ.ghost"/,
    /^market member "Axe.v2.17" is ambiguous/,
    /^market item "Axe.v3".*without dots/,
  ];
  const found = report.problems.map(({ key, message }) => `${key} ${message}`);
  expect(found).toEqual(expect.arrayContaining(expected.map((pattern) => expect.stringMatching(pattern))));
  expect(found).toHaveLength(expected.length);
  expect(await client.user(17)).toBeNull();

  expect(await importing('--skip-conflicts')).toMatchObject({ code: 1, imported: 6 });
  expect(await client.user(17)).toMatchObject({ items: ['ItemN'], listings: [{ itemId: 'ItemM' }] });
  await source.zadd('market', 999, 'ItemP.17');
  await source.hset('users:bill@example.com', { funds: 1 });
  const again = await importing('--skip-conflicts');
  expect(again.imported).toBe(1);
  expect(again.problems).toContainEqual({
    key: 'users:bill@example.com',
    message: expect.stringMatching(/imported before/),
  });
});

test('says so when the source holds no market', async () => {
  await source.flushdb();
  expect(await importing()).toMatchObject({
    code: 1,
    problems: [{ message: expect.stringMatching(/database number/) }],
  });
});

test('refuses a source that is still trading', async () => {
  const tradeAtEachStep = () => void source.hincrby('users:17', 'funds', 1);
  const importing = importClassic(server.url, {}, { report: new ImportReport() }, tradeAtEachStep);
  await expect(importing).rejects.toThrow(/changed while it was read/);
});
