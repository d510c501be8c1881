import { STRATEGY_NAMES } from '../../src/contract/names.js';
import { CommandStep } from '../../src/engine/command-step.js';
import { Engine } from '../../src/engine/engine.js';
import { Link } from '../../src/redis/link.js';
import { startProxy } from '../support/proxy.js';
import { freshShopName } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';

let redis;
beforeAll(async () => (redis = await startSingle()));
afterAll(() => redis.stop());

describe.each(STRATEGY_NAMES)('the proxy, under %s', (strategy) => {
  test.each([
    ['before', undefined],
    ['after', true],
  ])('cuts %s the commit is applied', async (when, replayed) => {
    const proxy = await startProxy(redis.nodes[0].port);
    const engine = new Engine(new Link({ url: proxy.url }, freshShopName()), strategy);
    try {
      const cut = proxy.cutCommit(when);
      const [result] = await engine.run([
        new CommandStep({ id: 'a', type: 'create-campaign', campaignId: 'c', perUserLimit: 1 }),
      ]);
      expect(await cut).toBe(true);
      expect([result.status, result.replayed]).toEqual(['accepted', replayed]);
    } finally {
      engine.close();
      await proxy.close();
    }
  });
});
