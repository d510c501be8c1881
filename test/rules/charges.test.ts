/* Seeded runs of whole lives of orders. The account of each charge is kept from results and events alone. */
import { pruneShop } from '../../src/operations/prune/prune.js';
import { HOUR, line, order, sale, sum, times, user, wallet } from '../support/commerce.js';
import { promotion, refund, shopForEachTest, transaction } from '../support/on-sale.js';
import { seeded } from '../support/random.js';
import { audit, justNow } from '../upkeep/fixtures.js';

const shop = shopForEachTest();
const USERS = ['ada', 'bob', 'cy'];
const SHOWS = 4;
const card = (price) => ({ price, payment: 'external' });
const salesOf = (show) => ['adult', 'child', 'code', 'drink', 'flyer'].map((name) => `${name} ${show}`);

function announce(show) {
  const [adult, child, code, drink, flyer] = salesOf(show);
  const quotaId = `hall ${show}`;
  return [
    { type: 'create-quota', quotaId, kind: 'seats' },
    ...times(12, (row) => ({ type: 'add-seats', quotaId, row, seats: times(9, (i) => `${row}-${i}`) })),
    ...[sale(adult, { quotaIds: [quotaId], ...card(997) }), sale(child, { quotaIds: [quotaId], ...card(333) })],
    ...[sale(code, { kind: 'codes', ...card(101) }), { type: 'add-codes', saleId: code, codes: times(200, String) }],
    ...[sale(drink, { stock: 999, ...wallet(7) }), sale(flyer, { stock: 999 })],
    ...promotion(`third ${show}`, salesOf(show), [`THIRD ${show}`], { percentOff: 33, maxUnits: 2 }),
    ...promotion(`fifty ${show}`, [adult, drink], [`FIFTY ${show}`], { amountOff: 50 }),
  ];
}

/** A seller who knows only what results and events have told. */
class Seller {
  /** Each order as its last event showed it. */
  orders = new Map();
  /** By charge. */
  paid = new Map();
  givenBack = new Map();
  seen = new Set();

  constructor(random) {
    this.random = random;
  }

  inState(...states) {
    return [...this.orders.values()].filter(({ state }) => states.includes(state));
  }

  async send(commands) {
    const results = await shop.run(commands);
    const steps = commands.flatMap((command, i) =>
      results[i].status === 'accepted'
        ? (command.commands ?? [command]).map((step, n) => [step, results[i].results?.[n] ?? results[i]])
        : [],
    );
    const add = (totals, { ref, amount }) => totals.set(ref, (totals.get(ref) ?? 0) + amount);
    for (const [{ payment }, { unchanged }] of steps) if (payment && !unchanged) add(this.paid, payment);

    const events = (await shop.newEvents()).filter((event) => event.order);
    const reasonOf = (event) => event.reason ?? event.order.reason;
    const refunds = events.filter(({ type }) => type === 'order.reduced' || type === 'order.refunded');
    const told = steps.filter(([{ type }]) => type === 'refund-order').map(([, { payment }]) => payment);
    expect(refunds.filter((event) => !reasonOf(event)).map(({ payment }) => payment)).toEqual(told);
    for (const { payment } of refunds.filter((event) => event.payment)) {
      add(this.givenBack, payment);
      expect(this.givenBack.get(payment.ref)).toBeLessThanOrEqual(this.paid.get(payment.ref));
    }
    for (const event of events) {
      const { type, order: after, remainder, payment } = event;
      for (const it of [after, remainder]) if (it) this.orders.set(it.orderId, it);
      this.seen.add(type);
      if (!payment?.amount) continue;
      const traits = {
        'a cancelled sale': reasonOf(event),
        'a split order': after.fromOrderId,
        'a voucher': after.promotionId,
        'a fulfilled unit': after.refundedLines?.some(({ fulfilled }) => fulfilled),
        'two prices': new Set(after.lines.map(({ saleId }) => saleId)).size < after.lines.length,
      };
      for (const name in traits) if (traits[name]) this.seen.add(`money back with ${name}`);
    }
  }

  /** What a batch does to an order rests on what was known before it, so some of it is rejected. */
  next(show) {
    const { between, chance, pick } = this.random;
    // An order may also have units of the next show, and so outlives a cancellation.
    const saleId = () => pick(salesOf(chance(0.8) ? show : show + 1));
    const cart = () => times(between(1, 3), () => ({ ...line(saleId(), between(1, 3)), together: chance(0.3) }));
    const someOf = ({ lines }) => {
      const { saleId, quantity, seats } = pick(lines);
      if (chance(0.15)) return undefined;
      return [seats && chance(0.5) ? { ...line(saleId), seats: [pick(seats)] } : line(saleId, between(1, quantity))];
    };
    const voucher = pick([undefined, `THIRD ${show}`, `THIRD ${show}`, `FIFTY ${show}`]);
    const place = () => order(pick(USERS), cart(), { holdMs: HOUR, voucher });
    const [held, confirmed] = [pick(this.inState('held')), pick(this.inState('confirmed'))];
    if (!held) return place();
    // Some charges pay for several orders, and some orders get two charges.
    const ref = pick([held.orderId, held.orderId, `second ${held.orderId}`, `of show ${show}`]);
    const pay = {
      type: 'confirm-order',
      orderId: held.orderId,
      payment: { ref, amount: held.total - held.walletTotal },
    };
    if (!confirmed) return pay;
    const { orderId } = confirmed;
    const kept = held.lines.map(({ saleId, quantity }) => line(saleId, Math.max(quantity + between(-1, 2), 1)));
    const amend = { type: 'amend-order', orderId: held.orderId, lines: chance(0.7) ? kept : [kept[0], ...cart()] };
    const give = { type: 'transfer-order', orderId, toId: pick(USERS), lines: someOf(confirmed) };
    const takeBack = refund(orderId, someOf(confirmed), chance(0.8));
    const scan = { type: 'fulfil-order', orderId, lines: someOf(confirmed), undo: chance(0.2) };
    const reprice = { type: 'update-sale', saleId: pick(salesOf(show).slice(0, 4)), price: between(1, 999) };
    const both = transaction([pay, refund(held.orderId, someOf(held))]);
    return pick([place(), place(), amend, amend, pay, pay, give, give, takeBack, takeBack, scan, reprice, both]);
  }
}

test.each([1, 2, 3])('a charge never gets back more than it paid, and in the end just that: seed %i', async (seed) => {
  const seller = new Seller(seeded('charges', seed));
  const expectSound = async () => expect((await audit(shop)).problems).toEqual([]);
  await shop.given([...USERS.map((userId) => user(userId, 1e9)), ...times(SHOWS + 1, announce).flat()]);
  for (let show = 0; show < SHOWS; show++) {
    for (let round = 0; round < 25; round++) await seller.send(times(10, () => seller.next(show)));
    const cancelled = salesOf(show).filter(() => seller.random.chance(0.6));
    await seller.send(cancelled.map((saleId) => ({ type: 'cancel-sale', saleId })));
  }
  await expectSound();

  await seller.send(seller.inState('confirmed').map(({ orderId }) => refund(orderId)));
  expect(seller.inState('confirmed')).toEqual([]);
  expect(seller.givenBack).toEqual(seller.paid);
  expect(seller.paid.size).toBeGreaterThan(50);
  expect(sum([...seller.paid.values()])).toBeGreaterThan(50_000);
  const causes = ['a cancelled sale', 'a split order', 'a voucher', 'a fulfilled unit', 'two prices'];
  const types = ['order.amended', 'order.transferred', 'order.unfulfilled', 'order.cancelled'];
  expect([...seller.seen]).toEqual(expect.arrayContaining([...types, ...causes.map((it) => `money back with ${it}`)]));
  await expectSound();

  // The audit at the end of each test then meets the shop without these orders.
  await pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
  expect(await shop.client.order(seller.inState('refunded')[0].orderId)).toBeNull();
});
