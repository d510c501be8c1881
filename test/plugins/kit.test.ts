import { connect } from '../../src/client/index.js';
import { startTestService } from '../../src/local/test-service.js';
import { addShop } from '../../src/server/shops/listing.js';

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

let service, shop, other;
beforeAll(async () => {
  service = await startTestService({
    shops: ['main', 'other'],
    plugins: [new URL('fixtures/alarm.ts', import.meta.url)],
  });
  shop = service.client;
  other = await connect({ url: service.redisUrl, shop: 'other' });
  // It would throw if the plug-in were not installed yet.
  expect(await other.row('alarm.rings', 'none')).toBeNull();
});
afterAll(async () => {
  await other?.close();
  await service?.stop();
});
afterEach(() => service.reset());

const setAlarm = async (name, everyMs, times, client = shop) =>
  (await client.send({ id: name, type: 'alarm.set', name, everyMs, times })).at;
const ringsOf = async (name, client = shop) => (await client.row('alarm.rings', name))?.at ?? [];

test('each timer sees its own time, in every shop, and one that it sets fires too', async () => {
  const [began, otherBegan] = [await setAlarm('daily', DAY, 50), await setAlarm('once', 2.5 * DAY, 1, other)];
  await service.advanceTime(10 * DAY);
  const days = (times, from) => times.map((at) => Math.floor((at - from) / (DAY / 100)) / 100);
  expect(days(await ringsOf('daily'), began)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
  expect(days(await ringsOf('once', other), otherBegan)).toEqual([2.5]);
});

test('a shop that is added meanwhile joins the clock, and is dropped by a reset', async () => {
  await service.advanceTime(DAY);
  await addShop({ url: service.redisUrl }, 'added');
  const added = await connect({ url: service.redisUrl, shop: 'added' });
  await service.advanceTime(0);
  const began = await setAlarm('once', DAY, 1, added);
  await service.advanceTime(DAY);
  expect([began > Date.now() + DAY / 2, (await ringsOf('once', added)).length]).toEqual([true, 1]);
  await service.reset();
  await expect(added.user('ada').finally(() => added.close())).rejects.toMatchObject({ code: 'unknown_shop' });
});

test('calls that overlap add up, and nothing fires early', async () => {
  await setAlarm('late', 3 * DAY, 1);
  await Promise.all([service.advanceTime(DAY), service.advanceTime(DAY)]);
  expect(await ringsOf('late')).toEqual([]);
  await service.advanceTime(DAY);
  expect(await ringsOf('late')).toHaveLength(1);
});

test('a hold has expired, and a rejection is forgotten, when the time has been advanced', async () => {
  await shop.createSale({ id: 'sale', saleId: 'gpu', stock: 1 });
  const order = (id, more) => shop.placeOrder({ id, userId: id, lines: [{ saleId: 'gpu', quantity: 1 }], ...more });
  expect(await order('ada', { holdMs: 10 * MINUTE })).toMatchObject({ status: 'accepted' });
  expect(await order('bob')).toMatchObject({ status: 'rejected' });

  await service.advanceTime(10 * MINUTE);
  expect((await shop.events()).items.at(-1)).toMatchObject({ type: 'order.expired' });
  expect(await order('bob')).toMatchObject({ status: 'rejected', replayed: true });
  await service.advanceTime(DAY);
  expect(await order('bob')).toMatchObject({ status: 'accepted' });
});

test('a timer that always fails holds up neither the clock nor the others, and the log has its line', async () => {
  await setAlarm('broken', MINUTE, 1);
  await setAlarm('sound', 300 * DAY, 1);
  await service.advanceTime(365 * DAY);
  expect(await ringsOf('sound')).toHaveLength(1);
  expect(service.output()).toContain('it has no bell (alarm.ts:20)');
});

test('a timer that keeps setting itself for now ends the advance with an error', async () => {
  await setAlarm('endless', 0, 0);
  await expect(service.advanceTime(MINUTE)).rejects.toThrow('"alarm endless" in timers is still due');
});

test.each([-1, NaN, Infinity, '5', undefined])('advanceTime(%p) is refused', (ms) =>
  expect(service.advanceTime(ms)).rejects.toThrow('advanceTime takes milliseconds'),
);

test('reset gives empty shops at the real time, which go on serving at the same address', async () => {
  await setAlarm('first', DAY, 5);
  await other.createUser({ id: 'ada', userId: 'ada' });
  await service.advanceTime(2 * DAY);
  await service.reset();

  expect([await ringsOf('first'), await other.user('ada'), (await shop.events()).items]).toEqual([[], null, []]);
  expect(Math.abs((await setAlarm('first', 30 * DAY, 1)) - Date.now())).toBeLessThan(DAY / 2);
  await service.advanceTime(5 * DAY);
  expect(await ringsOf('first')).toEqual([]);
  const headers = { authorization: `Bearer ${service.apiKey}` };
  for (const path of ['/readyz', '/metrics']) expect((await fetch(service.url + path, { headers })).status).toBe(200);
  expect(service.output()).not.toMatch(/lost commits|waiting for Redis/);
});

test('a plug-in cannot be given as an object', () =>
  expect(startTestService({ plugins: [{ name: 'wheel' }] })).rejects.toThrow('plugins must be paths'));
