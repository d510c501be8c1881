import assert from 'node:assert/strict';

/** What each command that was accepted adds to the totals. `sales` has the command that made each sale. */
const entries = {
  'create-user': (add, { funds }) => add('funds', funds),
  'grant-item': (add) => add('owned items', 1),
  'create-quota': (add, { quotaId, stock }) => add(`available in quota ${quotaId}`, stock),
  'create-sale'(add, sale, sales) {
    sales.set(sale.saleId, sale);
    add(`available in sale ${sale.saleId}`, sale.stock ?? 0);
  },
  'add-codes'(add, { saleId, codes }) {
    add(`available in sale ${saleId}`, codes.length);
    add('codes', codes.length);
  },
  'place-order'(add, { lines, holdMs }, sales) {
    for (const { saleId, quantity } of lines) {
      const { quotaIds = [], payment, price, kind } = sales.get(saleId);
      add(`available in sale ${saleId}`, -quantity);
      add(`counted toward the limit of ${saleId}`, quantity);
      for (const quotaId of quotaIds) add(`available in quota ${quotaId}`, -quantity);
      if (payment === 'wallet') add('funds', -quantity * price);
      if (kind === 'codes') add('codes', -quantity);
    }
    if (!holdMs) return;
    add('held orders', 1);
    add('deadlines', 1);
  },
  'confirm-order'(add) {
    add('held orders', -1);
    add('deadlines', -1);
    add('confirmed orders', 1);
  },
  'list-item'(add) {
    add('owned items', -1);
    add('listings', 1);
  },
  'purchase-item'(add) {
    add('listings', -1);
    add('owned items', 1);
  },
};

/** The sum of each name's amounts, but for those that come to nothing. */
function sums(fill) {
  const totals = new Map();
  fill((name, amount) => totals.set(name, (totals.get(name) ?? 0) + Number(amount)));
  return Object.fromEntries([...totals].filter(([, total]) => total !== 0));
}

/**
 * Asserts that a baseline journalled each of the commands that were `sent`, and that what it has stored follows from
 * its set-up and its journal.
 */
export async function checkBooks(store, setUp, sent) {
  const journal = await store.journal();
  assert.equal(journal.length, sent, 'The baseline did not journal each command once');
  const sales = new Map();
  const expected = sums((add) => {
    for (const command of [...setUp, ...journal]) entries[command.type](add, command, sales);
    add('results', sent);
  });
  const stored = await store.totals();
  assert.deepEqual(
    sums((add) => stored.forEach(([name, amount]) => add(name, amount))),
    expected,
  );
}
