import type { Invariant } from '../../contract/invariants.js';
import type { TableLayout } from '../../store/layout.js';
import { totals } from '../../store/totals.js';
import { assets } from '../../tables/assets.js';
import { orders } from '../../tables/orders.js';
import { promotions } from '../../tables/promotions.js';
import { campaigns, codes, sales } from '../../tables/sales.js';
import { users } from '../../tables/users.js';
import { quote } from './findings.js';
import { type Inspection, soundRow } from './inspection.js';
import { account, counter } from './ledger.js';

const BY_ORDERS = 'its orders account for';

const saleCounter = (name: string) => counter('sales', ([id]) => `Sale ${quote(id)}: ${name}`, BY_ORDERS);
const quotaCounter = (name: string) => counter('quotas', ([id]) => `Quota ${quote(id)}: ${name}`, BY_ORDERS);

export const [held, sold, revenue] = [saleCounter('held'), saleCounter('sold'), saleCounter('revenue')];
export const [heldInQuota, soldInQuota] = [quotaCounter('held'), quotaCounter('sold')];

export const waitingCount = counter(
  'waiting',
  ([id, size]) =>
    `Sale ${quote(id)}: the count of orders that wait for ${Math.abs(Number(size))} units${Number(size) < 0 ? ' side by side' : ''}`,
  BY_ORDERS,
);

export const stretchCount = counter(
  'orders',
  ([id, stretch, state]) => `Sale ${quote(id)}: the count of ${state} orders in stretch ${stretch} of its list`,
  BY_ORDERS,
);

export const takenSeats = account('seats', ([quotaId, seat, state, orderId], surplus) => {
  const [name, taken] = [`Seat ${quote(seat)} of quota ${quote(quotaId)}`, `${state} for order ${quote(orderId)}`];
  return surplus > 0 ? `${name} is ${taken}, which does not say so` : `${name} is not ${taken}, which says that it is`;
});

export const promotionUses = counter('vouchers', ([id]) => `Promotion ${quote(id)}: uses`, BY_ORDERS);
/** By promotion and key. A short voucher could be guessed from its key, so no message holds that. */
export const voucherUses = counter('vouchers', ([id]) => `A voucher of promotion ${quote(id)}: uses`, BY_ORDERS);

export const heldFunds = counter(
  'holds',
  ([userId]) => `User ${quote(userId)}: heldFunds`,
  'their held orders and offers account for',
);

export const assetSupply = counter(
  'assets',
  ([id]) => `Asset ${quote(id)}: the supply`,
  'wallets, offers and orders hold',
);

export const histories = account('journal', ([userId, number], surplus) =>
  surplus > 0
    ? `The history of user ${quote(userId)} has event ${number}, which is not about them`
    : `Event ${number} is missing from the history of user ${quote(userId)}`,
);

/**
 * How an event stores its order: it has it `whole`, or it `rests` on the order's row. `first` rests on the row for the
 * order's owners too, which are then the first that it had.
 */
export type Telling = 'whole' | 'rests' | 'first';

/** An event's note for its order. `users` are those whom the event itself names. */
export const eventNote = (number: number, state: string, telling: Telling, users: string[]) =>
  `${number}\t${state}\t${telling}\t${users.join('\t')}`;

/** What the subjects of one inspection hand on to those that are checked after them. */
export class Books {
  readonly totals = new Map<string, bigint>();
  /** Where the shop's money was found. */
  readonly money = { wallets: 0n, orders: 0n, offers: 0n };
  /** By the id of a limit: the most that it ever allowed a user. The ids are dense, so each takes eight bytes. */
  readonly loosest: number[] = [];
  /** The raffles that have entries, and have yet to rank them all. */
  readonly undrawn = new Set<string>();
  /** By user and limit. */
  readonly allowances = counter(
    'limits',
    ([userId, limitId]) => `User ${quote(userId)}: the allowance used in ${this.nameOfLimit(Number(limitId))}`,
    'their orders account for',
  );
  /** Whether the pruned ids can be looked up. */
  knowsPruned = true;
  readonly toOrders;
  readonly toUsers;
  /** The currencies that listings and fee remainders are in. */
  readonly toAssets;
  /** Each code that an order has, with the order's id. */
  readonly toCodes;

  constructor(private readonly audit: Inspection) {
    this.toOrders = {
      events: audit.topic(orders),
      /** The user and the ordinal under which it is listed. */
      users: audit.topic(orders),
      sales: audit.topic(orders),
    };
    const toUser = () => audit.topic(users);
    this.toUsers = { items: toUser(), assets: toUser(), remainders: toUser(), listings: toUser(), offers: toUser() };
    this.toAssets = audit.topic(assets);
    this.toCodes = audit.topic(codes);
  }

  total(name: string): bigint {
    return this.totals.get(name) ?? 0n;
  }

  /** Reports a total that is not the sum of some parts. One that is damaged has been reported already. */
  checkTotal(
    invariant: Invariant,
    name: string,
    parts: (number | bigint)[],
    describe: (total: bigint) => string,
  ): void {
    const sum = parts.reduce<bigint>((sum, part) => sum + BigInt(part), 0n);
    if (sum === this.total(name) || this.audit.damagedIn(totals).has(name)) return;
    this.audit.findings.add(invariant, describe(this.total(name)));
  }

  /** What orders have taken from wallets is still part of the shop's money, or of their asset's supply. */
  enterTakings(amount: number, currency: string | undefined): void {
    if (currency === undefined) this.money.orders += BigInt(amount);
    else this.audit.ledger.expected(assetSupply, currency, amount);
  }

  /** Nothing is stored by the id of a limit, so this searches. It is only for messages. */
  nameOfLimit(limitId: number): string {
    const { snapshot } = this.audit;
    const owners: [string, TableLayout<{ limitId: number }>][] = [
      ['campaign', campaigns],
      ['promotion', promotions],
      ['sale', sales],
    ];
    for (const [noun, table] of owners) {
      for (const partition of snapshot.spill.partitions([table.keyName])) {
        for (const [id, text] of snapshot.cellsIn(partition, table)) {
          if (soundRow(table, id, text)?.limitId === limitId) return `${noun} ${quote(id)}`;
        }
      }
    }
    return `limit ${limitId}`;
  }
}
