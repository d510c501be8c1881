import { addToAllowance } from '../rules/users/allowances.js';
import { firstOf, sortable } from '../store/ids.js';
import type { TableLayout } from '../store/layout.js';
import { textOfItems } from '../store/list.js';
import { jsonIn } from '../store/packer.js';
import { isListed, items } from '../tables/items.js';
import { promotions } from '../tables/promotions.js';
import { campaigns, sales } from '../tables/sales.js';
import { newUser, userOrders, users } from '../tables/users.js';
import { orderIdIn } from './orders.js';
import { WRONG_TYPE } from './sources.js';
import { type Change, checked, failureOf, inserting, objectIn, wholeNumber } from './values.js';

/* What is now a user's row lay in `shoppers`, in two hashes into which that spilled, and in the public keys. */

const ORDERS_PER_PAGE = 8;

/** An order that was pruned or has changed hands left an empty field. */
const itemsOf = (page: number, fields: string[]) =>
  fields.flatMap((field, i) => (field ? { number: page * ORDERS_PER_PAGE + i, id: orderIdIn(field) } : []));

/** An old allowance was named by a letter and the id of its sale, campaign or promotion. */
const LIMITED: Record<string, TableLayout<{ limitId: number }>> = { s: sales, c: campaigns, p: promotions };

function allowing(userId: string, scope: string, used: number, pruned: number): Change {
  const owners = LIMITED[scope[0]!];
  if (!owners) throw new Error('A stored allowance is damaged');
  return (draft) => addToAllowance(draft, userId, draft.rowsOf(owners).require(scope.slice(1)).limitId, used, pruned);
}

/**
 * Tab-separated: the count of orders, after `!` if frozen and after the end of the history; the count of deadlines; the
 * funds set aside; the count of allowances, and three fields for each; and the last page of orders.
 */
export function convertShopper(userId: string, stored: string): Change {
  const parts = stored.split('\t');
  const orderCount = wholeNumber(/\d*$/.exec(parts[0]!)![0]);
  const end = 4 + 3 * wholeNumber(parts[3]);
  const changes = [
    inserting(users, {
      ...newUser(userId),
      orders: textOfItems(itemsOf(Math.floor((orderCount - 1) / ORDERS_PER_PAGE), parts.slice(end))),
      orderCount,
      heldFunds: wholeNumber(parts[2]),
      frozen: stored.startsWith('!') || undefined,
    }),
  ];
  for (let i = 4; i < end; i += 3) {
    changes.push(allowing(userId, parts[i] ?? '', wholeNumber(parts[i + 1]), wholeNumber(parts[i + 2])));
  }
  return (draft) => {
    // A sale that was set aside must not cost its buyers their other allowances.
    const errors = changes.flatMap((change) => failureOf(change, draft) ?? []);
    if (errors[0]) throw errors[0];
  };
}

export function convertAllowance(field: string, stored: string): Change {
  const { scope, used, pruned } = objectIn(stored);
  return allowing(firstOf(field), String(scope), wholeNumber(String(used)), wholeNumber(String(pruned)));
}

export function convertOrderPage(field: string, stored: string): Change {
  const [ownerId = '', page] = field.split('\t');
  const listed = itemsOf(wholeNumber(page), stored.split('\t'));
  if (listed.length === 0) return () => undefined;
  return inserting(userOrders.pages, {
    ownerId,
    last: sortable(listed.at(-1)!.number),
    event: 0,
    items: textOfItems(listed),
  });
}

export function convertWallet(userId: string, stored: string): Change {
  const [amount, name] = jsonIn(stored) as (string | null)[];
  const funds = wholeNumber(amount ?? undefined);
  return (draft) => users(draft).set({ ...(users(draft).get(userId) ?? newUser(userId)), funds, name: name ?? '' });
}

export function convertOwned(userId: string, itemId: string): Change {
  if (itemId === WRONG_TYPE) throw new Error('An inventory is not a set');
  return (draft) => items(draft).set({ userId, itemId });
}

export function convertListing(member: string, price: string): Change {
  const [, itemId, userId] = /^([^.]+)\.(.+)$/s.exec(member) ?? [];
  if (!itemId || !userId) throw new Error('A listing has no seller');
  const listing = { userId, itemId, price: wholeNumber(price) };
  return (draft) => {
    const known = items(draft).get(userId, itemId);
    if (known && !isListed(known)) throw new Error('A listed item is in the inventory too');
    items(draft).set(listing);
  };
}

export function convertTerms(field: string, stored: string): Change {
  const [rate, time, commandId] = stored.split('\t');
  const [feeBasisPoints, expiresAtMs] = [rate, time].map((text) => wholeNumber(text) || undefined);
  const terms = { feeBasisPoints, expiresAtMs, commandId: commandId || undefined };
  return (draft) => items(draft).set(checked(items, { ...items(draft).require(field), ...terms }));
}
