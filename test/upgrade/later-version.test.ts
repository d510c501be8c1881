import { Reader } from '../../src/client/reader.js';
import { REVISION } from '../../src/contract/names.js';
import { parseCommand } from '../../src/contract/parse.js';
import { eventTable, orderTable, toCsv } from '../../src/operations/export/csv.js';
import { scanEvents } from '../../src/operations/export/events.js';
import { scanOrders } from '../../src/operations/export/orders.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { getOrder, insertOrder, updateOrder } from '../../src/rules/orders/tables.js';
import { digestOf } from '../../src/store/digest.js';
import { Draft } from '../../src/store/draft.js';
import { acceptedRecord, records, rejectionRecord, rejections } from '../../src/store/records.js';
import { openBareShop } from '../support/bare-shop.js';
import { allEvents, HOUR, line, order, sale, user } from '../support/commerce.js';
import { audit } from '../upkeep/fixtures.js';

let shop, client, redis, keys;
beforeEach(async () => {
  ({ client, redis, keys } = shop = await openBareShop());
  await shop.given([
    sale('s', { kind: 'codes', price: 5, payment: 'external' }),
    { type: 'add-codes', saleId: 's', codes: ['A', 'B'] },
  ]);
});
afterEach(() => shop.close());

/** Stores and journals an order in a way that no transition of this version would. */
function save(draft, order, event) {
  const packed = (getOrder(draft, order.orderId) ? updateOrder : insertOrder)(draft, order);
  draft.journal.add(event, draft.cause, [order.orderId, '', '', packed].join('\v'));
}

/** Commits what a rule of a later version might. */
async function later(write) {
  const decide = (draft) => {
    draft.cause = { id: 'later' };
    write(draft);
  };
  expect(await shop.engines[0].run([{ peek() {}, decide }])).toEqual([undefined]);
}
const change = (fields, event = 'order.amended') =>
  later((draft) => save(draft, { ...getOrder(draft, 'o'), ...fields }, event));

async function exported(scan, table) {
  const reader = new Reader(shop.target, shop.name);
  let csv = '';
  for await (const { items } of scan(reader, { sale: 's' })) csv += toCsv(table('s'), items);
  await reader.close();
  return csv;
}

test('a follower and the export get events of unknown types, and go on', async () => {
  const { cursor } = await client.events();
  await later((draft) => {
    draft.emit('draw.closed', { saleId: 's', winners: ['ada'] });
    draft.emit('Z', { size: 1 });
  });
  await shop.given([user('ada')]);
  expect(await allEvents(client, cursor)).toMatchObject([
    { type: 'draw.closed', commandId: 'later', saleId: 's', winners: ['ada'] },
    { type: 'Z', size: 1 },
    { type: 'user.created' },
  ]);
  expect(await exported(scanEvents, eventTable)).toMatch(/draw\.closed.*winners/);
  expect((await audit(shop)).problems).toEqual([]);
});

test('results of unknown types and reasons are read whole, and keep their ids', async () => {
  await later((draft) => {
    const { stamp } = draft;
    const digest = digestOf({ type: 'enter-draw' });
    records(draft).set(acceptedRecord(digest, 'enter-draw', stamp, { odds: [1, 9] }), 'won');
    rejections(draft).set(
      rejectionRecord(digest, 'enter-draw', stamp, { reason: 'draw_closed', facts: { by: null } }),
      'late',
    );
  });
  const type = 'enter-draw';
  expect(await client.result('won')).toEqual({ id: 'won', type, status: 'accepted', odds: [1, 9] });
  expect(await client.result('late')).toEqual({
    id: 'late',
    type,
    status: 'rejected',
    reason: 'draw_closed',
    by: null,
  });
  expect(await shop.run([{ ...user('ada'), id: 'won' }])).toMatchObject([{ reason: 'id_conflict' }]);
});

test('an order is shown with an unknown state and fields, and a rule of this version keeps the fields', async () => {
  await shop.given([order('ada', line('s'), { id: 'o', holdMs: HOUR })]);
  await change({ more: { seat: 'A1', _rank: 3 } });
  await shop.given([{ type: 'confirm-order', orderId: 'o' }]);
  expect(await redis.hget(keys.records, 'o')).toContain('"_rank":3');
  await change({ state: 'shipped' }, 'order.shipped');

  const shown = await client.order('o');
  expect(shown).toMatchObject({ state: 'shipped', seat: 'A1', codes: ['A'] });
  expect(shown).not.toHaveProperty('_rank');
  expect((await client.orders({ userId: 'ada' })).items).toEqual([shown]);
  expect((await allEvents(client)).at(-1)).toMatchObject({ type: 'order.shipped', order: shown });
  expect(await exported(scanOrders, orderTable)).toMatch(/^o,ada,shipped,/);
});

describe.each([undefined, HOUR])('an order placed with holdMs %p', (holdMs) => {
  test.each([
    { lines: [{ saleId: 's', quantity: 3, price: 5 }], total: 15 },
    { total: 4 },
    { codes: ['Z'] },
    { codes: undefined },
    { holdMs: 7, createdAtMs: 1 },
    { metadata: { moved: 'yes' } },
  ])('replays its first result after a change to %j', async (fields) => {
    const command = order('ada', line('s'), { id: 'o', holdMs });
    const [first] = await shop.given([command]);
    await change(fields);
    await change({ placing: undefined, updatedAtMs: 2 });
    expect((await client.order('o')).total).toBe(fields.total ?? 5);
    expect(await shop.run([command])).toEqual([{ ...first, replayed: true }]);
    expect(await client.result('o')).toEqual(first);
  });
});

test('an order that begins in a state of its own replays that', async () => {
  const command = order('ada', line('s'), { id: 'waits' });
  await shop.given([{ ...command, id: 'o' }]);
  await later((draft) => {
    draft.cause = command;
    draft.digest = digestOf(parseCommand(command));
    save(draft, { ...getOrder(draft, 'o'), orderId: 'waits', state: 'waiting' }, 'order.waiting');
    save(draft, { ...getOrder(draft, 'waits'), state: 'confirmed' }, 'order.confirmed');
  });
  expect(await shop.run([command])).toMatchObject([{ orderState: 'waiting', replayed: true }]);
});

test('a later revision stops what writes or judges, and no reader', async () => {
  await redis.set(keys.revision, REVISION + 1);
  const refusal = `stored in revision ${REVISION + 1}`;
  await expect(new Draft(keys).open(redis)).rejects.toThrow(refusal);
  await expect(pruneShop(shop.target, shop.name, { before: new Date(0) })).rejects.toThrow(refusal);
  await expect(audit(shop)).rejects.toThrow(refusal);
  expect(await client.sale('s')).toMatchObject({ stock: 2 });
  expect(await allEvents(client)).toHaveLength(2);
});
