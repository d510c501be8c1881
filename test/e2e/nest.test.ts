import 'reflect-metadata';
import { BullModule, getQueueToken } from '@nestjs/bullmq';
import { NestFactory } from '@nestjs/core';
import { ShopClient, StockadeModule } from '../../src/client/nest.js';
import { freePort } from '../../src/local/redis-server.js';
import { afterwards } from '../support/clean-up.js';
import { openShop, sharedRedisUrl, until } from '../support/shop.js';

const boot = (...imports) =>
  NestFactory.createApplicationContext({ module: class App {}, imports }, { logger: false, abortOnError: false });

test('each registration injects a client of its own shop, and closes it on shutdown', async () => {
  const [eu, us] = [await openShop(), await openShop()];
  afterwards(() => Promise.all([eu.close(), us.close()]));
  const config = { module: class Config {}, providers: [{ provide: 'shop', useValue: us.name }], exports: ['shop'] };
  const app = await boot(
    StockadeModule.forRoot({ url: sharedRedisUrl, shop: eu.name }),
    StockadeModule.forRootAsync({
      token: 'us',
      imports: [config],
      inject: ['shop'],
      useFactory: async (shop) => ({ url: sharedRedisUrl, shop }),
    }),
    // It imports nothing, so it gets the clients only if they are global.
    {
      module: class Feature {},
      providers: [{ provide: 'clients', inject: [ShopClient, 'us'], useFactory: (...clients) => clients }],
    },
  );
  const clients = app.get('clients');
  for (const client of clients) await client.createUser({ id: 'ada', userId: 'ada', name: client.shop });
  for (const { client, name } of [eu, us]) expect(await client.user('ada')).toMatchObject({ name });

  await app.close();
  for (const client of clients) await expect(client.user('ada')).rejects.toThrow('closed');
});

test('a plain @nestjs/bullmq queue sends commands beside the client', async () => {
  const shop = await openShop();
  afterwards(() => shop.close());
  const name = `stockade-{${shop.name}}`;
  const app = await boot(
    StockadeModule.forRoot({ url: sharedRedisUrl, shop: shop.name }),
    BullModule.forRoot({ connection: { url: sharedRedisUrl } }),
    BullModule.registerQueue({ name }),
  );
  afterwards(() => app.close());
  const client = app.get(ShopClient);
  await client.createUser({ id: 'ada', userId: 'ada' });
  await app.get(getQueueToken(name)).add('deposit', { id: 'pay-1', userId: 'ada', amount: 1_200 });
  expect(await until(() => client.result('pay-1'))).toMatchObject({ status: 'accepted', funds: 1_200 });
});

test('an application starts and stops while Redis is away', async () => {
  const app = await boot(StockadeModule.forRoot({ url: `redis://127.0.0.1:${await freePort()}` }));
  await expect(app.get(ShopClient).user('ada')).rejects.toMatchObject({ code: 'unavailable' });
  await app.close();
});

// Its time limit is shorter than the wait.
test.each(['beforeApplicationShutdown', 'onApplicationShutdown'])(
  'a shutdown ends the wait of a follower whose %s awaits it, and can still send',
  async (hook) => {
    const shop = await openShop();
    afterwards(() => shop.close());
    let page, result;
    const follow = async (client) => {
      const waiting = client.events({ waitMs: 60_000 });
      await client.user('ada');
      return {
        async [hook]() {
          page = await waiting;
          result = await client.createUser({ id: 'ada', userId: 'ada' });
        },
      };
    };
    const app = await boot(StockadeModule.forRoot({ url: sharedRedisUrl, shop: shop.name }), {
      module: class Feature {},
      providers: [{ provide: 'follower', inject: [ShopClient], useFactory: follow }],
    });
    await app.close();
    expect({ page, result }).toMatchObject({ page: { items: [], cursor: '0' }, result: { status: 'accepted' } });
  },
  45_000,
);

test('a follower ends its wait with a signal in its own onModuleDestroy, which runs before that of the module', async () => {
  const shop = await openShop();
  afterwards(() => shop.close());
  let page;
  const follow = async (client) => {
    const stopping = new AbortController();
    const waiting = client.events({ waitMs: 60_000, signal: stopping.signal });
    await Promise.race([waiting, client.user('ada')]);
    return {
      async onModuleDestroy() {
        stopping.abort();
        page = await waiting;
      },
    };
  };
  const app = await boot(StockadeModule.forRoot({ url: sharedRedisUrl, shop: shop.name }), {
    module: class Feature {},
    providers: [{ provide: 'follower', inject: [ShopClient], useFactory: follow }],
  });
  await app.close();
  expect(page).toEqual({ items: [], cursor: '0' });
}, 45_000);

test("a client that a test puts in the place of the module's needs no methods, and is not closed", async () => {
  const standIn = { close: jest.fn() };
  const module = StockadeModule.forRoot();
  // As `overrideProvider` does.
  const providers = module.providers.map((one) =>
    one.provide === ShopClient ? { provide: ShopClient, useValue: standIn } : one,
  );
  const app = await boot({ ...module, providers });
  expect(app.get(ShopClient)).toBe(standIn);
  await app.close();
  expect(standIn.close).not.toHaveBeenCalled();
});
