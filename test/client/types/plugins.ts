// Compiled by package.test.ts, and never run.
import { command, definePlugin, event, id, type OrderView, type RowOf, table, z } from 'stockade/plugin';
import auction, { type auctions } from '../../../examples/plugins/auction/index.js';
import wheel from '../../../examples/plugins/wheel.js';
import type { ShopClient } from 'stockade/client';

/** Unlike an assignment, this also fails for `any`, `never` and a narrower type. */
type Same<A, B> = 0 extends 1 & A ? false : [A, B] extends [B, A] ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(same: Same<Actual, Expected>): void };

const scores = table('scores', {
  row: z.object({ points: z.int(), league: z.string().default('bronze') }),
  indexes: { best: { group: 'league', order: 'points' } },
});
// @ts-expect-error The row has no such field.
table('wrong', { row: z.object({ points: z.int() }), indexes: { best: { order: 'score' } } });
// @ts-expect-error Nor this one.
table('wrong', { row: z.object({ points: z.int() }), personal: ['email'] });

const scored = event('scored', { facts: { points: z.int() } });

const addPoints = command('add-points', {
  scope: 'manage',
  fields: { userId: id, points: z.int().default(1) },
  decide(tx, { userId, points, metadata }) {
    typeOf({ userId, points, by: metadata?.by }).is<{ userId: string; points: number; by: string | undefined }>(true);

    const row = scores(tx).get(userId);
    typeOf(row).is<{ points: number; league: string } | undefined>(true);
    scores(tx).set(userId, { points });
    // @ts-expect-error Rows are frozen.
    row!.points++;
    // @ts-expect-error The points are a number.
    scores(tx).set(userId, { points: 'many' });
    typeOf(scores(tx).find('best', { group: 'gold' })[0]!.row.points).is<number>(true);
    // @ts-expect-error There is no such index.
    scores(tx).find('worst');

    typeOf(tx.run({ type: 'deposit', userId, amount: 1 }).funds).is<number>(true);
    typeOf(tx.run({ type: 'wheel.spin', userId }).gems).is<unknown>(true);
    // @ts-expect-error The amount is missing.
    tx.run({ type: 'deposit', userId });
    // @ts-expect-error There is no such field.
    tx.run({ type: 'deposit', userId, amount: 1, asset: 'gems' });
    // @ts-expect-error There is no such command.
    tx.schedule('key', tx.now, { type: 'steal', userId });
    tx.emit(scored, { points });
    // @ts-expect-error The event's points are a number.
    tx.emit(scored, { points: 'many' });

    const paid = tx.attempt({ type: 'withdraw', userId, amount: 1 });
    // @ts-expect-error This reason belongs to other commands.
    if (paid.status === 'rejected' && paid.reason === 'sold_out') return paid;
    if (paid.status === 'rejected' && paid.reason === 'insufficient_funds') {
      return tx.reject('too_poor', { short: paid.required - paid.funds });
    }
    return points > 9 ? tx.reject('too_many') : { total: points };
  },
});

const handOn = command('hand-on', {
  scope: 'mint',
  decide: (tx) => tx.attempt({ type: 'deposit', userId: 'ada', amount: 1 }),
});

const noFacts = command('no-facts', { scope: 'order', decide: (tx) => (tx.now > 0 ? tx.reject('late') : {}) });

// @ts-expect-error A rule cannot wait.
command('slow', { scope: 'order', decide: async () => ({}) });
// @ts-expect-error A command changes things, so `read` cannot guard it.
command('free', { scope: 'read', decide: () => ({}) });

const league = definePlugin({
  name: 'league',
  version: 1,
  tables: [scores],
  commands: [addPoints, handOn, noFacts],
  before: {
    'place-order'(tx, order) {
      typeOf([order.userId, order.lines[0]!.saleId]).is<string[]>(true);
      // @ts-expect-error An order has no amount.
      if (order.amount) return tx.reject('odd');
    },
    'wheel.spin': (_, spin) => typeOf(spin.userId).is<unknown>(true),
  },
  on: {
    'order.expired': (_, { order }) => typeOf(order).is<OrderView>(true),
    'funds.deposited'(_, deposited) {
      typeOf(deposited.amount).is<number>(true);
      // @ts-expect-error Only the events of orders have one.
      void deposited.order;
    },
    'wheel.spun': (_, spun) => typeOf(spun.gems).is<unknown>(true),
  },
});

// @ts-expect-error There is no such command.
definePlugin({ name: 'p', version: 1, before: { 'plaice-order': () => undefined } });
// @ts-expect-error A hook gives a rejection or nothing.
definePlugin({ name: 'p', version: 1, before: { deposit: () => false } });
// @ts-expect-error There is no such event.
definePlugin({ name: 'p', version: 1, on: { 'order.payed': () => undefined } });

export async function callers(shop: ShopClient): Promise<void> {
  const spun = await shop.plugin(wheel).spin({ id: 1, userId: 'ada' });
  // @ts-expect-error Only an accepted spin has gems.
  void spun.gems;
  if (spun.status === 'accepted') typeOf([spun.type, spun.gems] as const).is<readonly ['wheel.spin', number]>(true);
  else if (spun.reason === 'no_spins_left') typeOf(spun.limit).is<number>(true);
  else if (spun.reason === 'insufficient_funds') typeOf(spun.required).is<number>(true);
  // @ts-expect-error The wheel has no such reason.
  else if (spun.reason === 'too_poor') return;

  // @ts-expect-error The user is missing.
  await shop.plugin(wheel).spin({ id: 1 });
  // @ts-expect-error There is no such field.
  await shop.plugin(wheel).spin({ id: 1, userId: 'ada', lucky: true });
  // @ts-expect-error There is no such command.
  await shop.plugin(wheel).stop({ id: 1 });

  const { result: tried, effects } = await shop.dryRunsOf(wheel).spin({ id: 1, userId: 'ada' });
  if (tried.status === 'accepted') typeOf([tried.gems, effects.money[0]!.payBack]).is<number[]>(true);
  // @ts-expect-error The user is missing.
  await shop.dryRunsOf(wheel).spin({ id: 1 });
  const refund = await shop.dryRun({ type: 'refund-order', id: 1, orderId: 'o', restock: true });
  if (refund.result.status === 'accepted') typeOf(refund.result.refunded).is<number>(true);
  const steps = await shop.dryRun({ type: 'transaction', id: 1, commands: [{ type: 'create-user', userId: 'ada' }] });
  if (steps.result.status === 'accepted') typeOf(steps.result.results[0].funds).is<number>(true);

  const added = await shop.plugin(league).addPoints({ id: 1, userId: 7 });
  if (added.status === 'accepted') typeOf(added.total).is<number>(true);
  else if (added.reason === 'too_poor') typeOf(added.short).is<number>(true);

  const handed = await shop.plugin(league).handOn({ id: 1 });
  if (handed.status === 'accepted')
    typeOf([handed.type, handed.funds] as const).is<readonly ['league.hand-on', number]>(true);
  const bare = await shop.plugin(league).noFacts({ id: 1 });
  if (bare.status === 'rejected' && bare.reason === 'late') return;

  const bid = await shop.plugin(auction).bid({ id: 1, auctionId: 'lot', userId: 'ada', amount: 5 });
  if (bid.status === 'rejected' && bid.reason === 'bid_too_low') typeOf(bid.minimum).is<number>(true);
  const lot = await shop.row<RowOf<typeof auctions>>('auction.auctions', 'lot');
  typeOf(lot?.highest?.amount).is<number | undefined>(true);
}
