import { z } from 'zod';
import { List } from '../store/list.js';
import { field } from '../store/packer.js';
import { type RowOf, table } from '../store/table.js';

/** The total of everything paid into the shop's wallets, less everything withdrawn. */
export const MONEY = 'money';
/** The total that numbers the limits per user: each sale, campaign and promotion has one. */
export const LIMIT_IDS = 'limit-ids';

/** A user's row has so many allowances, and each page of further ones about as many. */
export const ALLOWANCES_PER_ROW = 32;

/** Three numbers for each limit: its id, the units that count against it, and those of pruned orders. */
const allowanceList = z
  .array(field.count)
  .refine(({ length }) => length % 3 === 0)
  .readonly();

/** Everyone whom the shop has dealt with. A buyer who pays elsewhere needs no `create-user`, and then has no funds. */
export const users = table('users', {
  noun: 'The user',
  invariant: 'money',
  row: z.object({
    userId: field.text,
    /** The latest items of `userEvents` and `userOrders`. */
    events: field.text,
    orders: field.text,
    orderCount: field.count,
    allowances: allowanceList,
    /** Set aside for holds and offers. */
    heldFunds: field.count,
    funds: field.count.optional(),
    name: field.text.optional(),
    frozen: field.mark,
    /** How many more allowances are in pages. */
    moreAllowances: field.count.optional(),
  }),
  key: ['userId'],
  // An entry for each buyer too would cost a rush of new ones a quarter more of Redis's time and memory.
  indexes: { withWallet: { group: () => '', when: ({ funds }) => funds !== undefined } },
  publicKeys: {
    'users:': {
      type: 'hash',
      cellsOf: ({ userId, name = '', funds }) =>
        funds === undefined
          ? []
          : [
              [userId, 'name', name],
              [userId, 'funds', funds],
            ],
      isAlike: (before, after) => before.funds === after.funds && before.name === after.name,
    },
  },
  personal: { fields: ['name'] },
});

export type User = RowOf<typeof users>;

export const newUser = (userId: string): User =>
  users.copy({ userId, events: '', orders: '', orderCount: 0, allowances: [], heldFunds: 0 });

/** The numbers of the events that are about each user. */
export const userEvents = new List(users, 'events', {
  noun: 'The history of user',
  invariant: 'journal',
  pageLength: 256,
});

/** Each user's orders, by `ordinal`. One that has changed hands or was pruned stays listed until a prune tidies up. */
export const userOrders = new List(users, 'orders', {
  noun: 'The order list of user',
  invariant: 'orders',
  pageLength: 256,
});

/** Which page has a limit follows from its id, by linear hashing. A row for each would take ten times the memory. */
export const allowances = table('allowances', {
  noun: 'The allowances of',
  row: z.object({ userId: field.text, page: field.text, list: allowanceList }),
  key: ['userId', 'page'],
});

export const pagesFor = (moreAllowances = 0) => Math.max(Math.ceil(moreAllowances / ALLOWANCES_PER_ROW), 1);

/** The frozen users who may have listings or offers left, each with the command that froze them. */
export const withdrawals = table('withdrawals', {
  noun: 'The withdrawal of',
  row: z.object({ userId: field.text, commandId: field.text }),
  key: ['userId'],
});

/** A listing or an offer has lapsed once it is due, or its user is frozen. */
export const isDueAt = (nowMs: number, expiresAtMs: number | undefined) =>
  expiresAtMs !== undefined && expiresAtMs <= nowMs;

/** Stands in for a user's pruned events in an erasure: the metadata that they added to a sale or to another's order. */
export const mentions = table('mentions', {
  noun: 'The mention of',
  row: z.object({
    userId: field.text,
    /** `orderId:<id>` or `saleId:<id>`. */
    holder: field.text,
    /** Hashes, never the text. */
    entries: field.texts,
    /** Of an order. */
    payerId: field.text.optional(),
  }),
  key: ['userId', 'holder'],
  transient: true,
});

export type Mention = RowOf<typeof mentions>;
