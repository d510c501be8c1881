import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../cli/stockade.js';
import { clientOf, order, own, spawn, stock } from '../faults/rig.js';
import { user } from '../support/commerce.js';
import { startPostgres } from '../support/postgres.js';
import { openShop, until } from '../support/shop.js';
import { addReplica, startSingle } from '../support/topologies.js';
import { accept } from '../upkeep/fixtures.js';
import { addWebhook, caughtUp, follow, mirroredOrders, startReceiver, withPostgres } from './support.js';

test('an event that a replica lacks is not sent', async () => {
  const [{ env, nodes }, receiver] = await Promise.all([own(startSingle()), startReceiver()]);
  const replica = await own(addReplica(nodes[0]));
  const shop = await own(openShop({ url: env.REDIS_URL }));
  await addWebhook(shop, 'crm', receiver.url);
  follow(shop);
  await accept(shop, [user('ada')]);
  await caughtUp(shop);

  replica.freeze();
  await shop.queue.add('create-user', { id: 'unsure', userId: 'bob' });
  await until(async () => parseInt(await shop.redis.get(shop.keys.head)) === 2);
  await sleep(1_300);
  expect(receiver.requests).toHaveLength(1);
  replica.thaw();
  await until(() => receiver.events().length === 2);
});

withPostgres(test)('both kinds work on a cluster, under the documented ACL', async () => {
  const manual = readFileSync(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
  const settings = { 'cluster-enabled': 'yes', user: /^user (stockade on >password .+)$/m.exec(manual)[1] };
  const [{ nodes }, postgres, receiver] = await Promise.all([
    own(startSingle({ settings })),
    own(startPostgres()),
    startReceiver(),
  ]);
  await nodes[0].call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
  await until(async () => (await nodes[0].call('CLUSTER', 'INFO')).includes('cluster_state:ok'));
  const env = { REDIS_URL: `redis://stockade:password@${nodes[0].address}`, REDIS_CLUSTER: 'true' };
  const service = await spawn({ ...env, STOCKADE_POSTGRES_URL: postgres.url });
  await (await stock(clientOf(env))).send(order('o'));
  await run(['webhooks', 'add', 'crm', '--url', receiver.url, '--after', '0'], { env });

  const lags = async () => (await (await service.request('/metrics')).text()).match(/(?<=lag_events{.*} )\d+/g);
  await until(async () => String(await lags()) === '0,0');
  expect(receiver.events()).toHaveLength(3);
  expect([...(await mirroredOrders(postgres, { name: 'main' })).keys()]).toEqual(['o']);
  expect(await nodes[0].call('ACL', 'LOG')).toEqual([]);
});
