import { usersOf } from '../../contract/events.js';
import { asJson, asList, type Codec, wholeNumber } from '../../store/codecs.js';
import { hashTable } from '../../store/declare.js';
import { type Draft, onEmit } from '../../store/draft.js';
import { numbersIn, withEvent } from '../history/pages.js';
import type { Scope } from '../scopes.js';

export const ORDERS_PER_PAGE = 8;
const INLINE_ALLOWANCES = 8;

export interface Allowance {
  readonly scope: Scope;
  readonly used: number;
  /** The part of `used` whose orders were pruned. */
  readonly pruned: number;
}

/**
 * What the shop remembers of a user. It is one value of bounded size, so an order costs one read and one write;
 * allowances, order ids and events beyond the first few spill into tables of their own.
 */
export interface Shopper {
  orderCount: number;
  /** How many things of theirs will expire, which is how many entries their scope has among the deadlines. */
  deadlineCount: number;
  heldFunds: number;
  frozen: boolean;
  allowances: readonly Allowance[];
  /** The last page of order ids, oldest first. A pruned order leaves an empty string. */
  recentOrders: readonly string[];
  /** The end of their history, as a list of numbers. */
  events: string;
  /** The same for the events of format 1, which are entered while new ones come. */
  oldEvents: string;
  /** Whether Redis might hold further allowances. Derived, not stored. */
  readonly maySpill: boolean;
}

const FROZEN = '!';
const AFTER_OLD_EVENTS = ';';

export const asShopper: Codec<Shopper> = {
  encode({ orderCount, deadlineCount, heldFunds, frozen, allowances, recentOrders, events, oldEvents }) {
    const history = oldEvents ? oldEvents + AFTER_OLD_EVENTS + events : events;
    let text = `${frozen ? FROZEN : ''}${history}${orderCount}\t${deadlineCount}\t${heldFunds}\t${allowances.length}`;
    for (const { scope, used, pruned } of allowances) text += `\t${scope}\t${used}\t${pruned}`;
    for (const orderId of recentOrders) text += `\t${orderId}`;
    return text;
  },
  decode(stored) {
    const frozen = stored.startsWith(FROZEN);
    const parts = (frozen ? stored.slice(1) : stored).split('\t');
    const first = parts[0]!;
    const oldEnd = first.indexOf(AFTER_OLD_EVENTS);
    const historyEnd = Math.max(first.lastIndexOf(','), oldEnd) + 1;
    const end = 4 + 3 * wholeNumber(parts[3]);
    if (end > parts.length) throw new Error('Fewer allowances than their count');
    const allowances: Allowance[] = [];
    for (let i = 4; i < end; i += 3) {
      allowances.push({ scope: parts[i]!, used: wholeNumber(parts[i + 1]), pruned: wholeNumber(parts[i + 2]) });
    }
    return {
      orderCount: wholeNumber(first.slice(historyEnd)),
      deadlineCount: wholeNumber(parts[1]),
      heldFunds: wholeNumber(parts[2]),
      frozen,
      allowances,
      recentOrders: parts.slice(end),
      events: first.slice(oldEnd + 1, historyEnd),
      oldEvents: oldEnd < 0 ? '' : first.slice(0, oldEnd),
      maySpill: allowances.length === INLINE_ALLOWANCES,
    };
  },
};

export const shoppers = hashTable('shoppers', asShopper);
/** By user and scope. */
export const spilledAllowances = hashTable('allowances', asJson<Allowance>());
/** By user and page number: every page of order ids but the last. */
export const orderPages = hashTable('order-pages', asList);

export const pageOfOrdinal = (ordinal: number) => Math.floor(Math.max(ordinal, 0) / ORDERS_PER_PAGE);

const newShopper = (): Shopper => ({
  orderCount: 0,
  deadlineCount: 0,
  heldFunds: 0,
  frozen: false,
  allowances: [],
  recentOrders: [],
  events: '',
  oldEvents: '',
  maySpill: false,
});

export const isBlank = (shopper: Shopper) => asShopper.encode(shopper) === asShopper.encode(newShopper());

export function editShopper(draft: Draft, userId: string): Shopper {
  if (shoppers(draft).get(userId)) return shoppers(draft).edit(userId);
  const shopper = newShopper();
  shoppers(draft).set(shopper, userId);
  return shopper;
}

/** Enters the event that was journalled last in a user's history. `Draft.emit` does so by itself. */
export function noteEvent(draft: Draft, userId: string): void {
  const shopper = editShopper(draft, userId);
  shopper.events = withEvent(draft, userId, shopper.events, draft.journal.lastNumber);
}

onEmit.push((draft, facts) => usersOf(facts).forEach((userId) => noteEvent(draft, userId)));

export const inlineEvents = ({ oldEvents, events }: Shopper) => numbersIn(oldEvents + events);

/** Spreading makes room for sixteen more, and most of these lists never get a second entry. */
const appended = <T>(list: readonly T[], entry: T) => (list.length === 0 ? [entry] : [...list, entry]);

function inline(shopper: Readonly<Shopper>, scope: Scope): Allowance | undefined {
  for (const allowance of shopper.allowances) if (allowance.scope === scope) return allowance;
  return undefined;
}

function spilled(draft: Draft, userId: string, shopper: Readonly<Shopper>, scope: Scope): Allowance | undefined {
  if (shopper.allowances.length < INLINE_ALLOWANCES) return undefined;
  if (!shopper.maySpill) spilledAllowances(draft).assumeAbsent(userId, scope);
  return spilledAllowances(draft).get(userId, scope);
}

export function peekAllowance(draft: Draft, userId: string, scope: Scope): void {
  const shopper = shoppers(draft).peek(userId);
  if (shopper?.maySpill && !inline(shopper, scope)) spilledAllowances(draft).peek(userId, scope);
}

export function usedAllowance(draft: Draft, userId: string, scope: Scope): number {
  const shopper = shoppers(draft).get(userId);
  return (shopper && (inline(shopper, scope) ?? spilled(draft, userId, shopper, scope)))?.used ?? 0;
}

/** Adds to the units that count against a user's limit, and to the part of them that has no order behind it. */
export function addToAllowance(draft: Draft, userId: string, scope: Scope, used: number, pruned = 0): void {
  const shopper = editShopper(draft, userId);
  const { allowances } = shopper;
  const found = inline(shopper, scope);
  const before = found ?? spilled(draft, userId, shopper, scope);
  const allowance = { scope, used: (before?.used ?? 0) + used, pruned: (before?.pruned ?? 0) + pruned };
  if (found) shopper.allowances = allowances.with(allowances.indexOf(found), allowance);
  else if (allowances.length < INLINE_ALLOWANCES) shopper.allowances = appended(allowances, allowance);
  else spilledAllowances(draft).set(allowance, userId, scope);
}

export function listOrder(draft: Draft, userId: string, field: string): void {
  const shopper = editShopper(draft, userId);
  if (shopper.recentOrders.length === ORDERS_PER_PAGE) {
    const page = String(pageOfOrdinal(shopper.orderCount - 1));
    if (shopper.recentOrders.some(Boolean)) orderPages(draft).set(shopper.recentOrders, userId, page);
    shopper.recentOrders = [];
  }
  shopper.recentOrders = appended(shopper.recentOrders, field);
  shopper.orderCount++;
}

export function peekOrderPage(draft: Draft, userId: string, ordinal: number): void {
  const shopper = shoppers(draft).peek(userId);
  const page = pageOfOrdinal(ordinal);
  if (shopper && page !== pageOfOrdinal(shopper.orderCount - 1)) orderPages(draft).peek(userId, String(page));
}

/** Blanks an order's place in its user's list. */
export function unlistOrder(draft: Draft, userId: string, ordinal: number): void {
  const page = pageOfOrdinal(ordinal);
  const blanked = (ids: readonly string[]) => ids.with(ordinal % ORDERS_PER_PAGE, '');
  if (page === pageOfOrdinal(shoppers(draft).require(userId).orderCount - 1)) {
    const shopper = shoppers(draft).edit(userId);
    shopper.recentOrders = blanked(shopper.recentOrders);
    return;
  }
  const ids = blanked(orderPages(draft).require(userId, String(page)));
  if (ids.some(Boolean)) orderPages(draft).set(ids, userId, String(page));
  else orderPages(draft).delete(userId, String(page));
}
