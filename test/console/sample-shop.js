import { randomUUID } from 'node:crypto';

export const MARKUP = '<img src=x onerror=alert(1)>';
export const LONG_ID = `long-${'w'.repeat(123)}`;

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString();

export const sale = (saleId, more) => ({ type: 'create-sale', saleId, ...more });
export const order = (id, userId, saleId, quantity = 1, more = {}) => ({
  type: 'place-order',
  id,
  userId,
  lines: [{ saleId, quantity }],
  ...more,
});
const offer = (id, userId, side, price) => ({
  type: 'place-offer',
  id,
  userId,
  side,
  assetId: 'gem',
  quantity: 10,
  price,
});

const wallet = (price) => ({ price, payment: 'wallet' });
export const HELD = { holdMs: 3_600_000 };
export const WAITING = { ...HELD, wait: true };

/** Sends commands that must all be accepted. */
export async function given({ client }, commands) {
  const results = await client.sendBatch(commands.map((command) => ({ id: randomUUID(), ...command })));
  expect(results.filter(({ status }) => status !== 'accepted')).toEqual([]);
}

/** Something for every view to show. Only `greedy` and `wrong-voucher` are rejected. */
export const sampleCommands = () =>
  [
    { type: 'create-user', userId: 'ada', name: 'Ada', funds: 500_000 },
    { type: 'create-user', userId: 'bob', funds: 100_000 },
    { type: 'create-user', userId: '..', name: MARKUP, funds: 1234 },
    { type: 'create-asset', assetId: 'gem' },
    { type: 'deposit', userId: 'ada', assetId: 'gem', amount: 100 },
    { type: 'grant-item', userId: 'ada', itemId: 'axe' },
    { type: 'grant-item', userId: 'ada', itemId: MARKUP },
    { type: 'list-item', sellerId: 'ada', itemId: MARKUP, price: 250, expiresAt: inHours(5) },
    offer('ask-1', 'ada', 'sell', 120),
    offer('ask-2', 'ada', 'sell', 130),
    offer('bid-1', 'bob', 'buy', 100),
    { ...offer('bid-2', 'bob', 'buy', 120), quantity: 4 },

    sale('gpu', { stock: 100, ...wallet(4999), endsAt: inHours(2), metadata: { [MARKUP]: MARKUP } }),
    ...times(24, (i) => order(`gpu-${i}`, 'ada', 'gpu')),
    order('greedy', 'bob', 'gpu', 500),
    sale(MARKUP, { stock: 10 }),
    order('dots', '..', MARKUP, 2, { ...HELD, metadata: { note: MARKUP } }),
    sale(LONG_ID, { stock: 1, ...wallet(30), currency: 'gem' }),
    { type: 'create-user', userId: LONG_ID },
    { type: 'deposit', userId: LONG_ID, assetId: 'gem', amount: 30 },
    order(LONG_ID, LONG_ID, LONG_ID),
    { type: 'create-campaign', campaignId: 'season', perUserLimit: 3 },
    sale('later', { stock: 5, paused: true, startsAt: inHours(1) }),
    sale('soon', { stock: 5, startsAt: inHours(1) }),

    sale('keys', { kind: 'codes' }),
    { type: 'add-codes', id: 'codes', saleId: 'keys', codes: ['ISSUED-1', 'SECRET-1', 'SECRET-2'] },
    order('key-order', 'bob', 'keys'),

    { type: 'create-quota', quotaId: 'hall', kind: 'seats' },
    { type: 'add-seats', quotaId: 'hall', row: 'A', seats: times(12, (i) => `A${i + 1}`) },
    sale('gig', { quotaIds: ['hall'], ...wallet(2500) }),
    { type: 'create-promotion', promotionId: 'fans', saleIds: ['gig'], percentOff: 20, maxUses: 50 },
    { type: 'add-vouchers', id: 'vouchers', promotionId: 'fans', codes: ['SECRET-3', 'SECRET-4'] },
    order('front-row', 'bob', 'gig', 4, { voucher: 'SECRET-3' }),
    order('wrong-voucher', 'bob', 'gig', 1, { voucher: 'SECRET-5' }),
    order('undecided', 'bob', 'gig', 6, HELD),
    order('hopeful', 'bob', 'gig', 3, WAITING),
    {
      type: 'transaction',
      id: 'swap',
      commands: [
        { type: 'transfer', fromId: 'bob', toId: 'ada', amount: 700 },
        { type: 'transfer', fromId: 'ada', toId: 'bob', assetId: 'gem', amount: 5 },
      ],
    },
    ...times(300, (i) => sale(`shelf-${100 + i}`, { stock: i === 290 ? 0 : 1 })),
  ].map((command, i) => ({ id: `sample-${i}`, ...command }));

/** A URL within /admin/ for each view, in each of its forms. */
export const VIEWS = [
  '',
  'sales',
  'sale?id=gpu',
  'sale?id=gig',
  'sale?id=keys',
  'quota?id=hall',
  'campaign?id=season',
  'promotion?id=fans',
  'order?id=front-row',
  'order?id=dots',
  'user?id=ada',
  'user?id=..',
  'users',
  'market',
  'door?sale=gig',
  'plugins',
  'table?id=gifts.wishes',
  'shops',
  'search?id=A2',
  'book?id=gem',
  'offer?id=ask-1',
  'command?id=greedy',
  'command?id=swap',
  'health',
  `search?id=${LONG_ID}`,
  `sale?id=${LONG_ID}`,
  `user?id=${LONG_ID}`,
  `sale?id=${encodeURIComponent(MARKUP)}`,
  '?shop=empty',
];
