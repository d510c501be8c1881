import type { View } from '../../../../contract/reads.js';
import type { Shown } from '../../answers.js';
import { bySale, type Units, unitsThatAre } from '../states.js';
import { commandAction } from './action.js';
import { type Field, noteFields, noteOf, textField, type Texts, type Values } from './fields.js';

type Order = Shown<'order'>;
type OwnField = Field<`_${string}`>;

/** A form acts on the order as it was when the form opened, or not at all. */
const asSeen = ({ orderId, version }: Order) => ({ orderId, ifVersion: version });

/** Asks which of some units a command is for. A command names a sale, and cannot choose among its lines. */
function unitChoice(label: string, all: string, lines: Units[], moreOn: (saleId: string) => string = () => '') {
  const when = ({ _part }: Texts) => _part !== '';
  const perLine = lines.flatMap(({ saleId, seats, quantity: most }, i): OwnField[] =>
    seats
      ? seats.map((seat, j) => ({ name: `_${i}_${j}`, label: `Seat ${seat} of ${saleId}`, kind: 'flag', when }))
      : [
          {
            name: `_${i}`,
            label: `Units of ${saleId}`,
            kind: 'count',
            hint: `Up to ${most}.${moreOn(saleId)}`,
            most,
            when,
          },
        ],
  );
  const chosen = (values: Values) =>
    lines.flatMap((line, i) => {
      const seats = line.seats?.filter((_, j) => values[`_${i}_${j}`]);
      const quantity = seats?.length ?? (values[`_${i}`] as number | undefined);
      return quantity ? { saleId: line.saleId, quantity, seats } : [];
    });
  const part: OwnField = {
    name: '_part',
    label,
    kind: 'choice',
    options: { '': all, some: 'Some units' },
    when: () => lines.length > 1 || lines[0]!.quantity > 1,
    check: (values) => (values._part && chosen(values).length === 0 ? 'needs at least one unit or seat' : undefined),
  };
  return { fields: [part, ...perLine], derive: (values: Values) => (values._part ? { lines: chosen(values) } : {}) };
}

export function refund(order: Order) {
  const { fields, derive } = unitChoice('What to refund', 'The whole order', bySale(order.lines), (saleId) =>
    order.account.lines.filter((line) => line.saleId === saleId).length > 1
      ? ' Their prices differ: the last ones go first, unless they are fulfilled.'
      : '',
  );
  return commandAction('refund-order', {
    label: 'Refund',
    title: `Refund ${order.orderId}`,
    done: 'The refund was made.',
    final: true,
    fixed: asSeen(order),
    fields: [
      ...fields,
      {
        name: 'restock',
        label: 'Put the units on sale again',
        kind: 'flag',
        hint: order.codes && 'Codes never go on sale again.',
      },
    ],
    derive,
  });
}

export function fulfil(order: Order, undo = false) {
  const lines = unitsThatAre(undo, order.lines);
  if (lines.length === 0) return undefined;
  const { fields, derive } = unitChoice('Which units', undo ? 'All that are fulfilled' : 'All that are left', lines);
  return commandAction('fulfil-order', {
    label: undo ? 'Undo fulfilment' : 'Fulfil',
    title: `${undo ? 'Undo the fulfilment of' : 'Fulfil'} ${order.orderId}`,
    about: undo ? 'The units can be shipped or admitted again.' : 'Marks units as shipped or admitted.',
    done: undo ? 'The fulfilment was undone.' : 'The units were fulfilled.',
    fixed: { ...asSeen(order), undo },
    fields: [...fields, ...(undo ? [] : noteFields(false))],
    derive: (values) => ({ ...derive(values), ...noteOf(values) }),
  });
}

export function transferOrder(order: Order) {
  if (unitsThatAre(false, order.lines).length === 0) return undefined;
  const { fields, derive } = unitChoice('What to give', 'The whole order', bySale(order.lines));
  return commandAction('transfer-order', {
    label: 'Transfer',
    title: `Transfer ${order.orderId}`,
    about: 'Some units move as a new order. A later refund still goes to whoever paid.',
    done: 'The transfer was made.',
    fixed: asSeen(order),
    fields: [textField('toId', 'To the user'), ...fields],
    derive,
  });
}

export function amendOrder(order: Order) {
  const lines = bySale(order.lines);
  const perLine = lines.map(({ saleId, quantity, seats }, i): OwnField =>
    seats
      ? {
          name: `_${i}`,
          label: `Seats of ${saleId}`,
          kind: 'lines',
          initial: seats.join('\n'),
          hint: 'One on each line.',
        }
      : { name: `_${i}`, label: `Units of ${saleId}`, kind: 'count', initial: quantity },
  );
  function linesIn(values: Values) {
    const kept = lines.map(({ saleId }, i) => {
      const given = values[`_${i}`] as string[] | number | undefined;
      return Array.isArray(given) ? { saleId, quantity: given.length, seats: given } : { saleId, quantity: given ?? 0 };
    });
    const added = { saleId: values._sale as string, quantity: (values._quantity as number | undefined) ?? 0 };
    return [...kept, added].filter(({ quantity }) => quantity > 0);
  }
  return commandAction('amend-order', {
    label: 'Change',
    title: `Change the order ${order.orderId}`,
    about: 'What it keeps stays at its price.',
    done: 'The order was changed.',
    fixed: asSeen(order),
    fields: [
      ...perLine,
      textField('_sale', 'Add from the sale', {
        required: false,
        check: (values) => (linesIn(values).length === 0 ? 'is required, as nothing else is left' : undefined),
      }),
      { ...unitsField, when: ({ _sale }) => !!_sale?.trim() },
    ],
    derive: (values) => ({ lines: linesIn(values) }),
  });
}

const unitsField: OwnField = {
  name: '_quantity',
  label: 'Units',
  kind: 'count',
  required: true,
  initial: 1,
  check: ({ _quantity }) => (_quantity ? undefined : 'must be at least 1'),
};

const MINUTE_MS = 60_000;

const minutesField = (label: string, more: Partial<OwnField>): OwnField => ({
  name: '_minutes',
  label,
  kind: 'count',
  most: 365 * 24 * 60,
  check: ({ _minutes }) => (_minutes === 0 ? 'must be at least 1' : undefined),
  ...more,
});
const holdOf = ({ _minutes }: Values) => (_minutes ? { holdMs: (_minutes as number) * MINUTE_MS } : {});

export const extendHold = (order: Order) =>
  commandAction('extend-hold', {
    label: 'Extend',
    title: `Extend the hold of ${order.orderId}`,
    about: 'A hold is never shortened.',
    done: 'The hold was extended.',
    fixed: asSeen(order),
    fields: [minutesField('Minutes from now', { required: true, initial: 30 })],
    derive: holdOf,
  });

export const noteOnOrder = (order: Order) =>
  commandAction('update-order', {
    label: 'Add a note',
    title: `Add a note to ${order.orderId}`,
    done: 'The note was added.',
    fixed: asSeen(order),
    fields: noteFields(true),
    derive: noteOf,
  });

/** The charge that pays what no wallet does. */
const chargeFields = (when: (texts: Texts) => boolean, initial?: number): OwnField[] => [
  textField('_ref', 'Payment reference', { required: false, hint: "Your provider's, if there is one.", when }),
  {
    name: '_amount',
    label: 'Amount charged',
    kind: 'money',
    required: true,
    initial,
    when: (texts) => when(texts) && !!texts._ref?.trim(),
  },
];
const chargeOf = ({ _ref, _amount }: Values) =>
  _ref ? { payment: { ref: _ref as string, amount: _amount as number } } : {};

export const cancelOrder = (order: Order) =>
  commandAction('cancel-order', {
    label: 'Cancel order',
    title: `Cancel the order ${order.orderId}`,
    verb: 'Cancel the order',
    done: 'The order was cancelled.',
    final: true,
    fixed: asSeen(order),
  });

export function confirmOrder(order: Order) {
  const revive = order.state === 'expired';
  return commandAction('confirm-order', {
    label: revive ? 'Revive' : 'Confirm',
    title: `Confirm the order ${order.orderId}`,
    about: 'Only a refund takes it back.',
    done: 'The order was confirmed.',
    fixed: { ...asSeen(order), revive },
    fields: chargeFields(() => order.account.due > 0, order.account.due),
    derive: chargeOf,
  });
}

/** A raffle takes only orders that wait. */
export const termsOfOrder = ({ raffle }: View<'sale'>) => raffle && { wait: true, holdMs: 600_000 };

export const placeOrder = (sale: View<'sale'>) =>
  commandAction('place-order', {
    label: 'Place an order',
    title: `Place an order for ${sale.saleId}`,
    about: 'It is a real order.',
    verb: 'Place the order',
    done: 'The order was placed.',
    leadsTo: (_, commandId) => ['order', commandId],
    fixed: termsOfOrder(sale),
    fields: [
      textField('userId', 'User id'),
      unitsField,
      {
        name: '_seats',
        label: 'Seats',
        kind: 'list',
        hint: 'If it has seats: their names, with commas between. The first free ones if empty.',
        when: () => !!sale.quotaIds && !sale.raffle,
        check: ({ _seats, _quantity }) =>
          _seats && (_seats as string[]).length !== _quantity ? 'must be as many as the units' : undefined,
      },
      textField('voucher', 'Voucher', { required: sale.needsVoucher === true }),
      minutesField('Minutes to hold it', { hint: 'Confirmed at once if empty.', when: () => !sale.raffle }),
      ...chargeFields(({ _minutes }) => sale.payment === 'external' && !sale.raffle && !_minutes?.trim()),
    ],
    derive: (values) => ({
      lines: [
        { saleId: sale.saleId, quantity: values._quantity as number, seats: values._seats as string[] | undefined },
      ],
      ...holdOf(values),
      ...chargeOf(values),
    }),
  });
