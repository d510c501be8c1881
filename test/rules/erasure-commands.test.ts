import { noteIfAbout } from '../../src/rules/erasure/commands.js';
import { Erasure } from '../../src/rules/erasure/erasure.js';

const lines = [{ saleId: 's', quantity: 1 }];

test.each([
  ['the whole order', {}, ['given']],
  ['the part that it splits off', { lines }, ['transfer']],
  ['the part that it names', { lines, newOrderId: 'named' }, ['named']],
  ['nothing, if it goes to someone else', { toId: 'bob' }, []],
])('a queued transfer makes %s the erased user’s', (_, fields, theirs) => {
  const erasure = new Erasure(new Set(['ada']));
  noteIfAbout(erasure, { type: 'transfer-order', id: 'transfer', orderId: 'given', toId: 'ada', ...fields });
  const isAbout = (orderId) => noteIfAbout(erasure, { type: 'refund-order', id: `refund-${orderId}`, orderId });
  expect(['given', 'transfer', 'named'].filter(isAbout)).toEqual(theirs);
});
