import { type CommandOrStep, commands } from '../contract/commands.js';
import type { AskedLine } from '../contract/subjects/orders.js';
import type { Draft } from '../store/draft.js';
import type { TableLayout } from '../store/layout.js';
import { assets, holdings } from '../tables/assets.js';
import { feeRemainders, fees, FUNDS, items, MARKET, supply } from '../tables/items.js';
import { levelOf, levels, type Offer, offers } from '../tables/offers.js';
import { orders } from '../tables/orders.js';
import { promotions, vouchers } from '../tables/promotions.js';
import { quotas, seats } from '../tables/quotas.js';
import { campaigns, codes, sales } from '../tables/sales.js';
import { users } from '../tables/users.js';
import { followHabits } from './habits.js';
import { prefetchCheapest } from './items/market.js';
import { prefetchRemoved } from './promotions/rules.js';
import { usualKeys } from './promotions/spelling.js';
import { prefetchSweep } from './sales/cancel-sale.js';
import { prefetchAllowance } from './users/allowances.js';
import { prefetchDraw } from './waiting/raffle.js';

/*
 * A command's fields name most of the rows that it will read, and each name means the same in every command. So those
 * rows are asked for before any rule runs, and a whole group loads on one trip. Whatever else a rule reads is a miss.
 */

type Fields = Partial<Record<string, string>>;
/** `id` is the command's, or that of its transaction. */
type Ask = (draft: Draft, value: never, command: Fields, id: string) => void;

const rowOf = (table: TableLayout) => (draft: Draft, id: string) => draft.prefetch(table, id);

const eachOf = (ask: Ask) => (draft: Draft, list: never[], command: Fields, id: string) => {
  for (const value of list) if (!draft.hasAskedEnough) ask(draft, value, command, id);
};

function user(draft: Draft, userId: string, { itemId, assetId, currency }: Fields): void {
  users(draft).prefetch(userId);
  if (itemId !== undefined) items(draft).prefetch(userId, itemId);
  if (assetId !== undefined) holdings(draft).prefetch(userId, assetId);
  if (currency !== undefined) holdings(draft).prefetch(userId, currency);
}

function voucher(draft: Draft, code: string): void {
  for (const key of usualKeys(code)) vouchers(draft).prefetch(key);
}

const byField: Record<string, Ask> = {
  userId(draft, userId: string, command) {
    user(draft, userId, command);
    if (command.itemId !== undefined) supply(draft).prefetch(command.itemId);
    if (command.side !== undefined) levels(draft).prefetch(levelOf(command as unknown as Offer));
    if (command.side === 'sell') feeRemainders(draft).prefetch(userId, command.currency ?? FUNDS);
  },
  fromId: user,
  toId: user,
  buyerId: user,
  sellerId(draft, sellerId: string, command) {
    user(draft, sellerId, command);
    // Also when they list it, since whoever buys the cheapest does not name the seller.
    if (fees(draft).prefetch(MARKET)) feeRemainders(draft).prefetch(sellerId, command.currency ?? FUNDS);
  },
  assetId: rowOf(assets),
  currency: rowOf(assets),
  campaignId: rowOf(campaigns),
  saleId: rowOf(sales),
  saleIds: eachOf(rowOf(sales)),
  quotaId: rowOf(quotas),
  quotaIds: eachOf(rowOf(quotas)),
  promotionId: rowOf(promotions),
  orderId: rowOf(orders),
  newOrderId: rowOf(orders),
  offerId: rowOf(offers),
  voucher,
  seats: eachOf((draft, seat: string, { quotaId }) => seats(draft).prefetch(quotaId!, seat)),
  codes: eachOf((draft, code: string, { saleId }) =>
    saleId === undefined ? voucher(draft, code) : codes(draft).prefetch(saleId, code),
  ),
  lines(draft, lines: AskedLine[], { userId }) {
    const buyer = userId === undefined ? undefined : users(draft).prefetch(userId);
    for (const line of lines) {
      const sale = sales(draft).prefetch(line.saleId);
      if (buyer && sale) prefetchAllowance(draft, buyer, sale.limitId);
      if (buyer && sale?.currency !== undefined) holdings(draft).prefetch(buyer.userId, sale.currency);
      if (sale?.seatQuotaId === undefined) continue;
      for (const seat of line.seats ?? []) seats(draft).prefetch(sale.seatQuotaId, seat);
    }
  },
  commands: eachOf((draft, step: CommandOrStep, _, id) => prefetchNamed(draft, step, id)),
};

/** What some commands read beyond the rows that they name. */
const byType = new Map<string, (draft: Draft, command: never) => void>([
  ['purchase-cheapest', prefetchCheapest],
  ['draw-raffle', prefetchDraw],
  ['cancel-sale', prefetchSweep],
  ['add-vouchers', prefetchRemoved],
]);

const fieldsByType = new Map(
  Object.values(commands).map(({ name, schema }) => [
    name,
    Object.entries(byField).filter(([field]) => field in schema.shape),
  ]),
);

export function prefetchNamed(draft: Draft, command: CommandOrStep, id: string): void {
  const fields = command as unknown as Fields;
  for (const [field, ask] of fieldsByType.get(command.type) ?? []) {
    const value = fields[field] ?? (field === 'offerId' ? id : undefined);
    if (value !== undefined) ask(draft, value as never, fields, id);
  }
  byType.get(command.type)?.(draft, command as never);
  if (command.type.includes('.')) followHabits(draft, command);
}
