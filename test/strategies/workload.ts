import { FUTURE, HOUR, line, PAST, times } from '../support/commerce.js';

const AWKWARD = ['a:b', 'a', '__proto__', 'active', '42', '🦊', 'é', '🦊'.repeat(128), 'constructor', 'sa', ' '];
export const USERS = [...AWKWARD, 'ada@example.com', 'b.c'];
export const ITEMS = AWKWARD.slice(0, 8);
const SALES = [...AWKWARD, '{x}', 'ca', 'x'.repeat(128)];
const CAMPAIGNS = ['a', '__proto__', '🦊'];

/** A seeded source of commands, over few enough names that they keep meeting. */
export function workload(seed) {
  let serial = 0;
  const sent = [];
  const orderIds = ['none'];
  const awkwardIds = [...AWKWARD];

  function below(bound) {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % bound;
  }
  const pick = (choices) => choices[below(choices.length)];
  const oneIn = (odds, fields) => (below(odds) === 0 ? fields : {});
  const userId = () => (below(40) === 0 ? 'nobody' : pick(USERS));
  const saleId = () => (below(40) === 0 ? 'nothing' : pick(SALES));
  const orderId = () => pick(below(4) === 0 ? orderIds : orderIds.slice(-8));
  const itemId = () => pick(ITEMS);

  const fields = {
    'create-user': () => ({
      userId: pick(USERS),
      ...oneIn(2, { name: 'Zoë "Z"' }),
      ...oneIn(2, { funds: 1 + below(300) }),
    }),
    deposit: () => ({ userId: userId(), amount: below(120) }),
    withdraw: () => ({ userId: userId(), amount: below(120) }),
    'grant-item': () => ({ userId: userId(), itemId: itemId() }),
    'revoke-item': () => ({ userId: userId(), itemId: itemId() }),
    'list-item': () => ({ sellerId: userId(), itemId: itemId(), price: 15 * below(4) }),
    'cancel-listing': () => ({ sellerId: userId(), itemId: itemId() }),
    'purchase-item': () => ({ buyerId: userId(), sellerId: userId(), itemId: itemId(), maxPrice: below(70) }),
    'purchase-cheapest': () => ({ buyerId: userId(), itemId: itemId(), maxPrice: below(70) }),
    'create-campaign': () => ({ campaignId: pick(CAMPAIGNS), perUserLimit: 4 + below(12) }),
    'create-sale': () => {
      const index = below(SALES.length);
      return {
        saleId: SALES[index],
        ...(index % 4 === 0 ? { kind: 'codes' } : { stock: below(80) }),
        ...(index % 3 > 0 && { price: below(12), payment: index % 5 > 0 ? 'wallet' : 'external' }),
        ...oneIn(3, { perUserLimit: 1 + below(8) }),
        ...oneIn(3, { campaignId: pick(CAMPAIGNS) }),
      };
    },
    'update-sale': () => ({
      saleId: saleId(),
      ...pick([
        { paused: true },
        { startsAt: FUTURE },
        { endsAt: PAST },
        { perUserLimit: 1 + below(8) },
        ...times(12, reopened),
      ]),
    }),
    'adjust-stock': () => ({ saleId: saleId(), delta: below(60) - 25 }),
    'add-codes': () => ({ saleId: saleId(), codes: times(1 + below(45), () => `code ${below(6_000)}`) }),
    'place-order': () => ({
      userId: userId(),
      lines: times(pick([1, 1, 1, 2, 3]), () => line(saleId(), pick([1, 1, 1, 2, 3, 35]))),
      ...oneIn(2, { holdMs: HOUR }),
    }),
    'confirm-order': () => ({ orderId: orderId() }),
    // Either far too short to change anything, or longer than every hold so far.
    'extend-hold': () => ({ orderId: orderId(), holdMs: pick([1, HOUR + serial * 1_000]) }),
    'cancel-order': () => ({ orderId: orderId() }),
    'refund-order': () => ({ orderId: orderId(), restock: below(2) === 0 }),
  };
  const types = [
    ...Object.keys(fields),
    ...times(7, () => 'place-order'),
    'list-item',
    'purchase-item',
    'confirm-order',
    'cancel-order',
  ];

  function reopened() {
    return {
      paused: pick([false, null]),
      startsAt: pick([PAST, null]),
      endsAt: pick([FUTURE, null]),
      ...oneIn(2, { perUserLimit: null }),
    };
  }

  function fresh(type, more = {}) {
    serial++;
    const id = (type === 'place-order' && below(20) === 0 && awkwardIds.pop()) || `command:${serial}`;
    const metadata = Object.fromEntries([[pick(AWKWARD.slice(0, 7)), `line\n\t\v${serial}`]]);
    const command = { id, type, ...fields[type](), ...oneIn(5, { metadata }), ...more };
    if (type === 'place-order') orderIds.push(id);
    sent.push(command);
    return command;
  }

  function next() {
    const roll = sent.length === 0 ? -1 : below(25);
    if (roll === 0) return pick(sent);
    const type = pick(types);
    return roll === 1 ? { id: pick(sent).id, type, ...fields[type]() } : fresh(type);
  }

  return { fresh, next, below };
}
