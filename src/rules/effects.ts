import { type DryEvent, type Effects, MOST_LISTED } from '../contract/dry-run.js';
import type { OrderEvent, ShopEvent } from '../contract/events.js';
import type { Draft } from '../store/draft.js';
import { firstNumberIn } from '../store/journal.js';
import { eventIn, viewEvent } from '../tables/events.js';
import { type Line, type Order, orders, unitsOf } from '../tables/orders.js';

/** Events are listed until they take this much as JSON. */
const LISTED_CHARACTERS = 256 * 1024;

const KINDS: Partial<Record<string, keyof Effects['orders']>> = {
  'order.waitlisted': 'waitlisted',
  'order.held': 'held',
  'order.confirmed': 'confirmed',
  'order.cancelled': 'cancelled',
  'order.expired': 'expired',
  'order.reduced': 'refunded',
  'order.refunded': 'refunded',
};

/** The units of each sale in some lines, less those that are `kept`. */
function unitsBySale(lines: readonly Line[], kept: readonly Line[] = []): [saleId: string, units: number][] {
  const bySale = new Map<string, number>();
  for (const { saleId, quantity } of lines) bySale.set(saleId, (bySale.get(saleId) ?? 0) + quantity);
  for (const { saleId, quantity } of kept) bySale.set(saleId, bySale.get(saleId)! - quantity);
  return [...bySale].filter(([, units]) => units > 0);
}

/** Adds up what the events of a dry run say has happened. */
export class EffectsTally {
  readonly effects: Effects = { orders: {}, money: [], served: [], eventCounts: {} };
  readonly events: DryEvent[] = [];
  private characters = 0;

  /** Takes in the events that the draft has yet to commit, from after some number. */
  add(draft: Draft, after: number): void {
    for (const page of draft.events.pages(draft.nowMs)) {
      for (let i = 0, number = firstNumberIn(page); i < page.lines.length; i++, number++) {
        if (number <= after) continue;
        const event = viewEvent(eventIn(page, i), (orderId) => orders(draft).require(orderId));
        this.addEvent(event, draft.dryRun!.ordersBefore.get(number));
      }
    }
  }

  private addEvent(event: ShopEvent, before: Order | undefined): void {
    const { eventCounts } = this.effects;
    eventCounts[event.type] = (eventCounts[event.type] ?? 0) + 1;
    if (this.events.length < MOST_LISTED && this.characters < LISTED_CHARACTERS) {
      const listed = JSON.stringify({ ...event, cursor: undefined });
      this.characters += listed.length;
      this.events.push(JSON.parse(listed) as DryEvent);
    }

    let toWallets = 0;
    for (const { change, assetId } of ('wallets' in event && event.wallets) || []) {
      if (change !== 0) this.moneyIn(assetId)[change > 0 ? 'toWallets' : 'fromWallets'] += Math.abs(change);
      toWallets += change;
    }
    if (KINDS[event.type]) this.addOrder(event as OrderEvent, before, toWallets);
  }

  private addOrder(event: OrderEvent, before: Order | undefined, toWallets: number): void {
    const { orderId, userId, lines, total, walletTotal, currency } = event.order;
    const kind = event.type === 'order.held' && before ? 'served' : KINDS[event.type]!;
    const changed = event.type === 'order.reduced' ? unitsBySale(before!.lines, lines) : unitsBySale(lines);
    const tally = (this.effects.orders[kind] ??= { orders: 0, units: 0, carts: 0, bySale: [] });
    tally.orders++;
    if (changed.length > 1) tally.carts++;
    for (const [saleId, units] of changed) {
      tally.units += units;
      const known = tally.bySale.find((it) => it.saleId === saleId);
      if (known) known.units += units;
      else if (tally.bySale.length < MOST_LISTED) tally.bySale.push({ saleId, units });
    }

    const { served } = this.effects;
    if (kind === 'served' && served.length < MOST_LISTED)
      served.push({ orderId, userId, units: unitsOf(lines), total, walletTotal, currency });
    if (kind === 'confirmed' && total > walletTotal) this.moneyIn(currency).paidElsewhere += total - walletTotal;
    const refunded = ('refunded' in event && event.refunded) || 0;
    if (refunded > toWallets && kind === 'refunded') this.moneyIn(currency).payBack += refunded - toWallets;
  }

  private moneyIn(currency: string | undefined): Effects['money'][number] {
    const { money } = this.effects;
    const known = money.find((it) => it.currency === currency);
    if (!known) money.push({ currency, toWallets: 0, fromWallets: 0, paidElsewhere: 0, payBack: 0 });
    return known ?? money.at(-1)!;
  }
}
