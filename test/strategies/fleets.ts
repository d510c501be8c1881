import { randomUUID } from 'node:crypto';
import { connect } from '../../src/client/index.js';
import { STRATEGY_NAMES } from '../../src/contract/names.js';
import { decide } from '../support/bare-shop.js';
import { times } from '../support/commerce.js';
import { spawnService } from '../support/service.js';
import { openShop, sharedRedisUrl } from '../support/shop.js';

const CLIENTS = 3;

/**
 * Spreads a race over several clients. One worker may fetch all of their jobs, so where the workers are in this
 * process every other command goes straight to one of their engines, which makes a conflict certain.
 */
async function withClients(shop, services = []) {
  const clients = await Promise.all(times(CLIENTS, () => connect({ url: sharedRedisUrl, shop: shop.name })));
  const withId = (command) => ({ id: randomUUID(), ...command });
  const lanes = clients.flatMap((client, i) => [
    (command) => client.send(command),
    ...(shop.workers[i] ? [async (command) => (await decide(shop.workers[i].engine, [command]))[0]] : []),
  ]);
  return {
    ...shop,
    send: (command) => shop.client.send(withId(command)),
    race: (commands) => Promise.all(commands.map((command, i) => lanes[i % lanes.length](withId(command)))),
    async given(commands) {
      const results = await shop.client.sendBatch(commands.map(withId));
      expect(results.filter((result) => result.status !== 'accepted')).toEqual([]);
      return results;
    },
    async close() {
      await Promise.all(clients.map((client) => client.close()));
      await Promise.all([...services.map((service) => service.stop()), shop.close()]);
    },
  };
}

export const openWorkers = async (strategy) => withClients(await openShop({ strategies: times(3, () => strategy) }));

/** One process for each strategy, all serving one shop. */
export async function openProcesses() {
  const shop = await openShop({ strategies: [] });
  const settings = { REDIS_URL: sharedRedisUrl, STOCKADE_SHOPS: shop.name, STOCKADE_ROLE: 'worker' };
  const services = STRATEGY_NAMES.map((strategy) => spawnService({ ...settings, STOCKADE_STRATEGY: strategy }));
  return withClients(shop, await Promise.all(services));
}
