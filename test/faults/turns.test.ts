import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { RejectionSweeper } from '../../src/server/worker/rejections.js';
import { decide, openBareShop, stepOf } from '../support/bare-shop.js';
import { MAIN } from '../support/command.js';
import { startSingle } from '../support/topologies.js';
import { justNow } from '../upkeep/fixtures.js';
import { deposit, own } from './rig.js';

const newUser = { id: 'user', type: 'create-user', userId: 'ada' };

test('an engine that has had to take the turn does not renew it while it cannot commit', async () => {
  const { env } = await own(startSingle());
  const { redis, keys, engines } = await own(openBareShop(['script'], { url: env.REDIS_URL }));
  const [engine] = engines;
  await redis.set(keys.turn, 'another engine');
  const running = decide(engine, [newUser]);
  await once(engine, 'conflict');

  await redis.acl('SETUSER', 'default', '-zadd');
  await Promise.all([once(engine, 'outage'), redis.del(keys.turn)]);
  // The lease would run out by itself, only later.
  await redis.del(keys.turn);
  for (let tries = 0; tries < 2; tries++) await once(engine, 'outage');
  expect(await redis.get(keys.turn)).toBeNull();

  await redis.acl('SETUSER', 'default', '+zadd');
  expect(await running).toMatchObject([{ status: 'accepted' }]);
});

test('a transaction that is open while a prune runs commits nothing from before its time', async () => {
  const { engines, client, name, target } = await own(openBareShop());
  const prune = [MAIN, 'prune', '--unfulfilled', '--before', '0d', '--shop', name, '--json'];
  const step = stepOf(newUser);
  let report;
  const overtaken = {
    prefetch: (draft) => step.prefetch(draft),
    decide(draft) {
      const result = step.decide(draft);
      report ??= execFileSync(process.execPath, prune, { env: { ...process.env, REDIS_URL: target.url } });
      return result;
    },
  };
  expect(await engines[0].run([overtaken])).toMatchObject([{ status: 'accepted' }]);
  const [{ at }] = (await client.events()).items;
  expect(Date.parse(at)).toBeGreaterThanOrEqual(Date.parse(JSON.parse(report).before));
});

test('the sweep of old rejections yields to an engine that has the turn', async () => {
  const shop = await own(openBareShop());
  await shop.run([deposit('refused')]);
  await justNow(shop);
  const [engine] = shop.engines;
  const sweeper = new RejectionSweeper(shop.name, engine, 0);
  const { redis } = await shop.link.session();

  await redis.set(shop.keys.turn, 'an engine');
  const sweeping = sweeper.step(redis);
  await once(engine, 'conflict');
  expect(await shop.client.result('refused')).toMatchObject({ reason: 'unknown_user' });
  await redis.del(shop.keys.turn);
  await sweeping;
  expect(await shop.client.result('refused')).toBeNull();
});
