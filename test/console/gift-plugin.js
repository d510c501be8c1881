import { command, definePlugin, table, z } from '../../dist/plugin/index.js';

const order = { type: 'place-order', userId: 'ada', lines: [{ saleId: 'gift', quantity: 1 }] };

const regret = command('regret', {
  scope: 'order',
  fields: {},
  decide(tx) {
    tx.run({ ...order, orderId: 'undone' });
    return tx.reject('regretted');
  },
});

/** Places one order at once and one by a timer, and undoes a third. */
const give = command('give', {
  scope: 'order',
  fields: {},
  decide(tx) {
    tx.attempt({ type: 'gifts.regret' });
    tx.schedule('second', tx.now, order);
    return { orderId: tx.run(order).orderId };
  },
});

const asked = {
  userId: z.string(),
  size: z.enum(['small', 'large']),
  amount: z.int().min(1).describe('What it may cost.'),
  wrapped: z.boolean().default(true),
  tags: z.array(z.string()).optional(),
};
const wishes = table('wishes', { row: z.object(asked), readable: true, indexes: { bySize: { group: 'size' } } });
const hidden = table('secret-santas', { row: z.object({}) });

const wish = command('wish', {
  scope: 'trade',
  summary: 'Pay for a wish.',
  fields: asked,
  decide(tx, { userId, size, amount, wrapped, tags }) {
    tx.run({ type: 'withdraw', userId, amount });
    wishes(tx).set(userId, { userId, size, amount, wrapped, tags });
    return { wrapped };
  },
});

export default definePlugin({ name: 'gifts', version: 1, tables: [wishes, hidden], commands: [give, regret, wish] });
