import { setTimeout as sleep } from 'node:timers/promises';
import { Share, Workload } from '../../src/server/worker/workload.js';
import { clientOf, redisOf, spawn } from '../faults/rig.js';
import { keysOf } from '../support/keys.js';
import { freshShopName, sharedRedisUrl, until } from '../support/shop.js';
import { newUser } from './support.js';

const [BUSY, QUIET] = [21, 1];

function workloadOf(...weights) {
  const workload = new Workload();
  for (const weight of weights) workload.shares.add(Object.assign(new Share(), { leads: true, weight }));
  return workload;
}

test.each([
  ['one of two busy shops', [], 2 * BUSY, BUSY, true],
  ['one of three, to have two', [BUSY], 3 * BUSY, BUSY, true],
  ['a quiet shop from beside a busy one', [], BUSY + QUIET, QUIET, true],
  ["a leader's only shop", [], BUSY, BUSY, false],
  ['a shop that would only swap their loads', [BUSY], 2 * BUSY, BUSY, false],
  ['a shop with nothing to do', [], 3 * BUSY, 0, false],
])('whether a worker takes %s', (_what, own, leadersLoad, weight, takes) => {
  const workload = workloadOf(...own);
  expect(workload.mayRelieve(leadersLoad, weight)).toBe(takes);
  expect(workload.mayRelieve(leadersLoad, weight)).toBe(false);
});

test('a busy shop keeps its groups small beside a quiet one, and not beside a busy one', () => {
  const yielding = (...weights) => {
    const workload = workloadOf(...weights);
    return [...workload.shares].map((share) => workload.mustYield(share));
  };
  expect([yielding(BUSY), yielding(BUSY, BUSY), yielding(BUSY, QUIET)]).toEqual([
    [false],
    [false, false],
    [true, false],
  ]);
});

test('a new worker takes its share of the busy shops, and no command is lost on the way', async () => {
  const shops = [freshShopName(), freshShopName()];
  const env = { REDIS_URL: sharedRedisUrl, STOCKADE_SHOPS: shops.join(), STOCKADE_ROLE: 'worker' };
  const redis = redisOf(env);
  await spawn(env);
  let isOver = false;
  const traffic = shops.map(async (shop) => {
    const client = clientOf({ ...env, STOCKADE_SHOPS: shop });
    for (let i = 0; !isOver; i++) {
      expect(await client.send(newUser(`u${i}`))).toMatchObject({ status: 'accepted' });
      await sleep(50);
    }
  });
  const told = () => redis.mget(shops.map((shop) => `${keysOf(shop).lead}-load`));
  const ledTogether = async () =>
    (await told()).map((text) => text?.split(' ').map(Number)).map((it) => it && it[0] > 1.5 * it[1]);
  await until(async () => String(await ledTogether()) === 'true,true');

  const second = await spawn(env);
  await until(async () => String(await ledTogether()) === 'false,false');
  await until(async () =>
    /status="accepted",reason=""\} [1-9]\d/.test(await (await second.request('/metrics')).text()),
  );
  isOver = true;
  await Promise.all(traffic);
});
