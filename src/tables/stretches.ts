import { z } from 'zod';
import { orderState, type OrderState } from '../contract/subjects/orders.js';
import { sortable, WITHIN } from '../store/ids.js';
import { field } from '../store/packer.js';
import { type RowOf, table } from '../store/table.js';

/*
 * An index of orders by sale and state would cost the checkout two entries an order. Instead, a sale's list of orders is
 * cut into stretches, and each counts its orders in each state. A read by state goes over only those that have any.
 */

export const ORDERS_PER_STRETCH = 128;

/** One read can go over this many, so a sale's first orders are stretch 0, which counts nothing and is always read. */
export const UNCOUNTED = 32 * ORDERS_PER_STRETCH;

export const stretchAt = (listed: number) => Math.max(Math.floor((listed - UNCOUNTED) / ORDERS_PER_STRETCH) + 1, 0);

/** The last stretch has no row yet. Its counts are in the sale's row, which is being written anyway. */
export const openStretchOf = ({ listed }: { listed: number }) => stretchAt(listed - 1);

/** In the sale's row they are one number, with a byte for each state. */
export const ONE = {
  held: 1,
  confirmed: 2 ** 8,
  expired: 2 ** 16,
  cancelled: 2 ** 24,
  refunded: 2 ** 32,
  waiting: 2 ** 40,
};

export const countsIn = (packed: number) =>
  Object.fromEntries(orderState.options.map((state) => [state, Math.floor(packed / ONE[state]) % 256])) as typeof ONE;

export const stretchesWith = (saleId: string, state: OrderState) => saleId + WITHIN + state;

const counts = Object.fromEntries(orderState.options.map((state) => [state, field.count]));

export const stretches = table('sale-stretches', {
  noun: 'The stretch of the orders of sale',
  invariant: 'orders',
  row: z.object({
    saleId: field.text,
    stretch: field.text,
    /** Its orders have the numbers from one to the other in the list. */
    first: field.count,
    last: field.count,
    ...(counts as Record<OrderState, typeof field.count>),
  }),
  key: ['saleId', 'stretch'],
  indexes: {
    byState: {
      group: (row) => statesIn(row).map((state) => stretchesWith(row.saleId, state)),
      order: ({ first }) => sortable(first),
    },
  },
});

export type Stretch = RowOf<typeof stretches>;

export const statesIn = (stretch: Record<OrderState, number>) =>
  orderState.options.filter((state) => stretch[state] > 0);
