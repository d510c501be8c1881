import { randomBytes } from 'node:crypto';

let randomText = '';
let used = 0;

/** As long and as random as a UUID, and much cheaper to make: the callers share their cores with the service. */
function randomId() {
  if (used === randomText.length) [randomText, used] = [randomBytes(18 * 1_024).toString('hex'), 0];
  return randomText.slice(used, (used += 36));
}

export const SALE = 'gpu';
const PLENTY = 1e9;
const TRADERS = 10_000;

export const order = (userId, more) => ({
  type: 'place-order',
  id: randomId(),
  userId,
  lines: [{ saleId: SALE, quantity: 1 }],
  ...more,
});
export const createSale = (fields) => ({
  type: 'create-sale',
  id: randomId(),
  saleId: SALE,
  perUserLimit: 1,
  price: 500,
  payment: 'external',
  ...fields,
});
export const createUser = (userId) => ({ type: 'create-user', id: randomId(), userId, funds: PLENTY });
export const grant = (userId, itemId) => ({ type: 'grant-item', id: randomId(), userId, itemId });
export const list = (sellerId, itemId, price) => ({ type: 'list-item', id: randomId(), sellerId, itemId, price });
export const purchase = (buyerId, sellerId, itemId) => ({
  type: 'purchase-item',
  id: randomId(),
  buyerId,
  sellerId,
  itemId,
  maxPrice: PLENTY,
});

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const buyer = (i) => `user-${i}`;
export const trader = (i) => `trader-${i % TRADERS}`;
export const priceOf = (i) => 1 + ((i * 7_919) % 10_000);

const withId = (command) => Object.assign(command, { id: randomId() });
const HALF = TRADERS / 2;
const offer = (userId, side, price) =>
  withId({ type: 'place-offer', userId, side, assetId: 'wood', quantity: 1, price });
export const ask = (i) => offer(trader(i % HALF), 'sell', priceOf(i));
/** It meets every ask, and its user has none. */
export const bid = (i) => offer(trader(HALF + (i % HALF)), 'buy', 10_000);

/** Traders with funds and wood, and a fee. */
export const economy = () => [
  withId({ type: 'create-asset', assetId: 'wood' }),
  ...times(TRADERS, (i) => createUser(trader(i))),
  createUser('house'),
  ...times(TRADERS, (i) => withId({ type: 'deposit', userId: trader(i), assetId: 'wood', amount: PLENTY })),
  withId({ type: 'set-market-fee', basisPoints: 500, userId: 'house' }),
];

function swap(i, wood) {
  const [fromId, toId] = [trader(i), trader(i + HALF)];
  const commands = [
    { type: 'transfer', fromId, toId, amount: 30 },
    { type: 'transfer', fromId: toId, toId: fromId, amount: wood, assetId: 'wood' },
  ];
  return withId({ type: 'transaction', commands });
}

/** Commands that add so many codes or seats, a thousand at a time. */
const inThousands = (count, command, field, nameOf) =>
  times(Math.ceil(count / 1_000), (n) => withId({ ...command, [field]: times(1_000, (i) => nameOf(n * 1_000 + i)) }));

/** Each number gives another, so that buyers do not ask for things in the order in which they were added. */
const shuffled = (i) => (i & ~1_023) + ((i * 389) & 1_023);
const seatOf = (i) => `block-${i % 40}-row-${i}`;
const voucherOf = (i) => `Fan-${(i * 2_654_435_761).toString(36)}`;

const stadium = (tasks) => [
  withId({ type: 'create-quota', quotaId: 'hall', kind: 'seats' }),
  ...inThousands(tasks + 1_024, { type: 'add-seats', quotaId: 'hall' }, 'seats', seatOf),
  createSale({ quotaIds: ['hall'] }),
];

const oneOrder = (send, i) => send(order(buyer(i)));

/**
 * `setUp(tasks)` gives the commands that come first, untimed. `task(send, i)` is what one caller does, in
 * `commands` commands, and resolves with the last result. Every buyer is a different user.
 */
export const workloads = {
  hot: { setUp: () => [createSale({ stock: PLENTY })], commands: 1, task: oneOrder },

  sellOut: { setUp: () => [createSale({ stock: 1_000 })], commands: 1, task: oneOrder, accepted: 1_000 },

  wallet: {
    setUp: (tasks) => [createSale({ stock: PLENTY, payment: 'wallet' }), ...times(tasks, (i) => createUser(buyer(i)))],
    commands: 1,
    task: oneOrder,
  },

  holdThenConfirm: {
    setUp: () => [createSale({ stock: PLENTY })],
    commands: 2,
    async task(send, i) {
      const held = order(buyer(i), { holdMs: 600_000 });
      await send(held);
      return send({ type: 'confirm-order', id: randomId(), orderId: held.id });
    },
  },

  codes: {
    setUp: (tasks) => [
      createSale({ kind: 'codes' }),
      ...inThousands(tasks, { type: 'add-codes', saleId: SALE }, 'codes', () => randomId().slice(-17)),
    ],
    commands: 1,
    task: oneOrder,
  },

  quota: {
    setUp: () => [withId({ type: 'create-quota', quotaId: 'hall', stock: PLENTY }), createSale({ quotaIds: ['hall'] })],
    commands: 1,
    task: oneOrder,
  },

  seats: { setUp: stadium, commands: 1, task: oneOrder },

  namedSeats: {
    setUp: stadium,
    commands: 1,
    task: (send, i) => send(order(buyer(i), { lines: [{ saleId: SALE, quantity: 1, seats: [seatOf(shuffled(i))] }] })),
  },

  /** Each buyer has a voucher of their own. */
  vouchers: {
    setUp: (tasks) => [
      createSale({ stock: PLENTY }),
      withId({ type: 'create-promotion', promotionId: 'fans', saleIds: [SALE], percentOff: 10, usesPerCode: 1 }),
      ...inThousands(tasks + 1_024, { type: 'add-vouchers', promotionId: 'fans' }, 'codes', voucherOf),
    ],
    commands: 1,
    task: (send, i) => send(order(buyer(i), { voucher: voucherOf(shuffled(i)) })),
  },

  market: {
    setUp: (tasks) => [
      ...times(TRADERS, (i) => createUser(trader(i))),
      ...times(tasks, (i) => grant(trader(i), `item-${i}`)),
    ],
    commands: 2,
    async task(send, i) {
      await send(list(trader(i), `item-${i}`, priceOf(i)));
      return send(purchase(trader(i + TRADERS / 2), trader(i), `item-${i}`));
    },
  },

  /** Each command fills one resting offer, and pays a fee. */
  offers: { setUp: (tasks) => [...economy(), ...times(tasks, ask)], commands: 1, task: (send, i) => send(bid(i)) },

  /** A transaction of two steps counts as one command. */
  transactions: { setUp: economy, commands: 1, task: (send, i) => send(swap(i, 10)) },

  failingTransactions: { setUp: economy, commands: 1, task: (send, i) => send(swap(i, 2 * PLENTY)), accepted: 0 },
};
