import { sum } from '../model/helpers.js';
import { offerView } from '../model/offers.js';
import { merged } from '../model/orders.js';
import { saleLevel } from '../model/sales.js';
import { quotasOf, quotaView, rivalsOf, salesOn } from '../model/stock.js';
import { sighting } from './ledger.js';

/** The states that a replay passes through, to which reads and rejections are held. */
export class History {
  /** By sale, each level of available stock and when it was reached. */
  #levels = new Map();
  /** By order, what a revival asks for. Once it succeeds, a refund or a transfer may leave the order fewer units. */
  #expiredLines = new Map();

  /** `unseen` holds sightings, and loses each one that the shop passes through. */
  constructor(model, unseen) {
    Object.assign(this, { model, unseen });
  }

  /** Takes the events of one command or chore, once the model has made its change. */
  note(events) {
    const { model, unseen } = this;
    const saleIds = new Set();
    for (const event of events) {
      const { type, order, remainder, offer, takerOfferId, saleId, quotaId, wallets = [] } = event;
      for (const { userId, balance, assetId } of wallets) {
        if (assetId === undefined) unseen.delete(sighting.user({ userId, funds: balance }));
      }
      if (type === 'item.listed') unseen.delete(sighting.listing(event));
      if (type === 'order.expired') this.#expiredLines.set(order.orderId, model.orders.get(order.orderId).lines);
      for (const each of [order, remainder]) if (each) unseen.delete(sighting.order(each));
      if (offer) unseen.delete(sighting.offer(offer));
      if (takerOfferId) unseen.delete(sighting.offer(offerView(model.offers.get(takerOfferId))));
      if (quotaId) unseen.delete(sighting.quota(quotaView(model, quotaId)));

      const lines = [...(order?.lines ?? []), ...(order?.refundedLines ?? [])];
      const named = quotaId ? salesOn(model, quotaId) : saleId ? [saleId] : lines.map((line) => line.saleId);
      for (const id of named.flatMap((each) => rivalsOf(model, each))) saleIds.add(id);
    }
    for (const saleId of saleIds) this.#noteSale(saleId);
  }

  #noteSale(saleId) {
    const { model, unseen } = this;
    const sale = saleLevel(model, saleId);
    unseen.delete(sighting.sale(sale));
    for (const quotaId of quotasOf(model, saleId)) unseen.delete(sighting.quota(quotaView(model, quotaId)));
    if (!this.#levels.has(saleId)) this.#levels.set(saleId, []);
    this.#levels.get(saleId).push({ atMs: Date.parse(model.now), available: sale.available });
  }

  /** Rejections are not journalled, so any level of stock within the millisecond of the decision will do. */
  wasSoldOut({ lines: asked, orderId }, { saleId, available }, atMs) {
    const lines = merged(asked ?? this.#expiredLines.get(orderId) ?? []);
    const at = lines.findIndex((line) => line.saleId === saleId);
    if (at < 0) return false;
    const rivals = this.model.sales.has(saleId) ? rivalsOf(this.model, saleId) : [];
    const earlier = sum(lines.slice(0, at), (line) => (rivals.includes(line.saleId) ? line.quantity : 0));
    const levels = this.#levels.get(saleId) ?? [];
    for (let i = levels.length - 1; i >= 0; i--) {
      const taken = levels[i].available - available;
      if (levels[i].atMs <= atMs && taken >= 0 && taken <= earlier) return available < lines[at].quantity;
      if (levels[i].atMs < atMs) break;
    }
    return false;
  }
}
