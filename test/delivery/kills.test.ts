import { setTimeout as sleep } from 'node:timers/promises';
import { own, spawn } from '../faults/rig.js';
import { allEvents, HOUR, line, order, sale, times, user, wallet } from '../support/commerce.js';
import { startPostgres } from '../support/postgres.js';
import { openShop, until } from '../support/shop.js';
import { accept, audit } from '../upkeep/fixtures.js';
import {
  addWebhook,
  byNumber,
  expectInOrderForEach,
  expectMirrored,
  startReceiver,
  verify,
  withPostgres,
} from './support.js';

const USERS = 50;
const MOST_ROUNDS = 4_000;

withPostgres(test)(
  'kills of the service, the receivers and PostgreSQL under load lose no event and double no row',
  async () => {
    const [postgres, shop] = await Promise.all([own(startPostgres()), own(openShop())]);
    const slowly = () => sleep(5, 200);
    const receivers = await Promise.all([startReceiver(slowly), startReceiver(slowly)]);
    const secrets = await Promise.all([
      addWebhook(shop, 'single', receivers[0].url),
      addWebhook(shop, 'batch', receivers[1].url, '--batch', '3'),
    ]);
    const env = { REDIS_URL: shop.target.url, STOCKADE_SHOPS: shop.name, STOCKADE_POSTGRES_URL: postgres.url };
    const serve = () => spawn({ ...env, STOCKADE_ROLE: 'worker' });
    let service = await serve();
    await accept(shop, [sale('gpu', { stock: 1e6, ...wallet(7) }), ...times(USERS, (i) => user(`u${i}`, 1e6))]);

    let rounds = 0;
    let busy = true;
    const load = (async () => {
      for (; busy && rounds < MOST_ROUNDS; rounds++) {
        const ids = times(3, (i) => `o${rounds}-${i}`);
        await accept(shop, [
          ...ids.map((id, i) => order(`u${(rounds * 3 + i) % USERS}`, line('gpu', i + 1), { id, holdMs: HOUR })),
          { type: 'confirm-order', orderId: ids[0] },
          { type: 'cancel-order', orderId: ids[1] },
        ]);
        await sleep(40);
      }
    })();
    const rows = () =>
      postgres.query('select max(number) from stockade.events').then(
        ([{ max }]) => Number(max),
        () => 0,
      );
    async function allMoveOn() {
      const counts = async () => [await rows(), ...receivers.map(({ taken }) => taken.length)];
      const before = await counts();
      await until(async () => (await sleep(100), await counts()).every((count, i) => count > before[i]));
    }

    await allMoveOn();
    await postgres.crash();
    for (const receiver of receivers) receiver.stop();
    const crashedAt = rounds;
    await until(() => rounds > crashedAt + 10);
    await Promise.all([postgres.start(), ...receivers.map((receiver) => receiver.start())]);
    for (let kills = 0; kills < 2; kills++) {
      await allMoveOn();
      await service.stop('SIGKILL');
      service = await serve();
    }
    await allMoveOn();
    busy = false;
    await load;

    await expectMirrored(postgres, shop);
    const events = await allEvents(shop.client);
    receivers.forEach((receiver, i) => {
      for (const request of receiver.requests) verify(secrets[i], request);
      expect(byNumber(receiver.events())).toEqual(events);
      expectInOrderForEach(receiver.events());
    });

    const { ok, checked } = await audit(shop);
    const { sold, held, revenue } = await shop.client.sale('gpu');
    const [totals] = await postgres.query(
      `select (select count(*) from stockade.events)::int as events, count(distinct order_id)::int as orders,
         sum(quantity) filter (where state = 'confirmed')::int as sold,
         sum(quantity) filter (where state = 'held')::int as held,
         sum(quantity * price) filter (where state = 'confirmed')::int as revenue
       from stockade.orders join stockade.order_lines using (shop, order_id)`,
    );
    expect(ok).toBe(true);
    expect(totals).toEqual({ events: checked.events, orders: checked.orders, sold, held, revenue });
    expect(await service.stop()).toBe(0);
  },
);
