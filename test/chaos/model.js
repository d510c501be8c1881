import { sighting } from './ledger.js';

const EVENTS_OF = {
  'create-user': ['user.created'],
  deposit: ['funds.deposited'],
  withdraw: ['funds.withdrawn'],
  'grant-item': ['item.granted'],
  'revoke-item': ['item.revoked'],
  'list-item': ['item.listed'],
  'cancel-listing': ['listing.cancelled'],
  'purchase-item': ['item.purchased'],
  'purchase-cheapest': ['item.purchased'],
  'create-campaign': ['campaign.created'],
  'create-sale': ['sale.created'],
  'update-sale': ['sale.updated'],
  'adjust-stock': ['stock.adjusted'],
  'add-codes': ['codes.added'],
  'place-order': ['order.held', 'order.confirmed'],
  'confirm-order': ['order.confirmed'],
  'extend-hold': ['order.extended'],
  'cancel-order': ['order.cancelled'],
  'refund-order': ['order.refunded'],
};

export const availableIn = ({ stock, held, sold }) => stock - held - sold;

/**
 * A shop rebuilt from the commands that were sent, in the order that the journal gives them. It shares no code
 * with the product's rules. From an event it takes only what a caller cannot know: the time, the codes issued,
 * and which seller was cheapest.
 */
export class Model {
  users = new Map();
  campaigns = new Map();
  sales = new Map();
  orders = new Map();
  /** By command id, the facts that its accepted result must carry. */
  accepted = new Map();

  /** `unseen` holds sightings, and loses each one that the shop passes through. */
  constructor(violations, unseen) {
    Object.assign(this, { violations, unseen });
  }

  /** Throws if the event is about something that does not exist. */
  apply(event, command) {
    this.event = event;
    this.nowMs = Date.parse(event.at);
    this.moves = [];
    if (event.type === 'order.expired') {
      const order = this.#moveOrder(event.order.orderId, 'held', 'expired');
      this.#require(order.expiresAtMs <= this.nowMs, 'early-expiry');
      this.#release(order);
    } else {
      this.#require(!this.accepted.has(command.id), 'doubled-effect');
      this.#require(EVENTS_OF[command.type].includes(event.type), 'wrong-event');
      this.accepted.set(command.id, this[command.type](command));
    }
    this.violations.expectSame('wrong-balance', `event ${event.cursor}`, event.wallets ?? [], this.moves);
  }

  'create-user'({ userId, funds }) {
    this.#require(!this.users.has(userId), 'doubled-effect');
    this.users.set(userId, { userId, funds: 0, items: new Set(), listings: new Map() });
    return this.#pay(userId, funds);
  }

  deposit({ userId, amount }) {
    return this.#pay(userId, amount);
  }

  withdraw({ userId, amount }) {
    return this.#pay(userId, -amount);
  }

  'grant-item'({ userId, itemId }) {
    this.#give(userId, itemId);
    return { userId, itemId };
  }

  'revoke-item'({ userId, itemId }) {
    this.#require(this.users.get(userId).items.delete(itemId), 'item-not-conserved');
    return { userId, itemId };
  }

  'list-item'({ sellerId, itemId, price }) {
    this['revoke-item']({ userId: sellerId, itemId });
    this.users.get(sellerId).listings.set(itemId, price);
    this.unseen.delete(sighting.listing({ sellerId, itemId, price }));
    return { sellerId, itemId, price };
  }

  'cancel-listing'({ sellerId, itemId }) {
    const price = this.#unlist(sellerId, itemId);
    this.#give(sellerId, itemId);
    return { sellerId, itemId, price };
  }

  'purchase-item'({ buyerId, sellerId, itemId, maxPrice }) {
    const price = this.#unlist(sellerId, itemId);
    this.#require(price <= maxPrice, 'wrong-price');
    this.#give(buyerId, itemId);
    this.#pay(buyerId, -price);
    this.#pay(sellerId, price);
    return { buyerId, sellerId, itemId, price };
  }

  'purchase-cheapest'(command) {
    const facts = this['purchase-item']({ ...command, sellerId: this.event.sellerId });
    const cheaper = [...this.users.values()].some(({ listings }) => listings.get(facts.itemId) < facts.price);
    this.#require(!cheaper, 'wrong-price');
    return facts;
  }

  'create-campaign'({ campaignId, perUserLimit }) {
    this.campaigns.set(campaignId, { perUserLimit, used: new Map() });
    return { campaignId };
  }

  'create-sale'(command) {
    const empty = { stock: 0, price: 0, held: 0, sold: 0, revenue: 0, used: new Map(), pool: new Set(), history: [] };
    this.sales.set(command.saleId, { ...empty, ...command });
    return this.#restock(command.saleId, 0);
  }

  'update-sale'(command) {
    const sale = this.sales.get(command.saleId);
    for (const field of ['paused', 'perUserLimit']) if (field in command) sale[field] = command[field];
    return { saleId: sale.saleId };
  }

  'adjust-stock'({ saleId, delta }) {
    return this.#restock(saleId, delta);
  }

  'add-codes'({ saleId, codes }) {
    for (const code of codes) this.sales.get(saleId).pool.add(code);
    return this.#restock(saleId, codes.length);
  }

  'place-order'({ id, userId, lines, holdMs }) {
    const quantities = new Map();
    for (const { saleId, quantity } of lines) quantities.set(saleId, (quantities.get(saleId) ?? 0) + quantity);
    const order = { orderId: id, userId, lines: [], total: 0, walletTotal: 0, expiresAtMs: this.nowMs + holdMs };
    for (const [saleId, quantity] of quantities) {
      const sale = this.sales.get(saleId);
      this.#require(!sale.paused, 'sold-while-paused');
      order.lines.push({ sale, quantity });
      order.total += quantity * sale.price;
      if (sale.payment === 'wallet') order.walletTotal += quantity * sale.price;
      this.#useAllowance(userId, sale, quantity);
      if (holdMs) this.#changeSale(sale, { held: quantity });
    }
    this.orders.set(id, order);
    this.#moveOrder(id, undefined, holdMs ? 'held' : 'confirmed');
    if (order.walletTotal > 0) this.#pay(userId, -order.walletTotal);
    if (!holdMs) this.#sell(order, false);
    return statusOf(order);
  }

  'confirm-order'({ orderId }) {
    const order = this.#moveLiveHold(orderId, 'confirmed');
    this.#sell(order, true);
    return statusOf(order);
  }

  'extend-hold'({ orderId, holdMs }) {
    const order = this.#moveLiveHold(orderId, 'held');
    order.expiresAtMs = Math.max(order.expiresAtMs, this.nowMs + holdMs);
    return statusOf(order);
  }

  'cancel-order'({ orderId }) {
    const order = this.#moveLiveHold(orderId, 'cancelled');
    this.#release(order);
    return statusOf(order);
  }

  'refund-order'({ orderId, restock }) {
    const order = this.#moveOrder(orderId, 'confirmed', 'refunded');
    for (const { sale, quantity } of order.lines) {
      const counted = sale.kind !== 'codes';
      this.#changeSale(sale, { sold: counted && restock ? -quantity : 0, revenue: -quantity * sale.price });
      if (counted) this.#useAllowance(order.userId, sale, -quantity);
    }
    this.#repay(order);
    return statusOf(order);
  }

  #require(holds, kind) {
    if (!holds) this.violations.add(kind, 'event', this.event);
  }

  #pay(userId, change) {
    const user = this.users.get(userId);
    user.funds += change;
    this.#require(user.funds >= 0, 'negative-balance');
    this.moves.push({ userId, change, balance: user.funds });
    this.unseen.delete(sighting.user(user));
    return { userId, funds: user.funds };
  }

  #repay({ userId, walletTotal }) {
    if (walletTotal > 0) this.#pay(userId, walletTotal);
  }

  #give(userId, itemId) {
    const { items, listings } = this.users.get(userId);
    this.#require(!items.has(itemId) && !listings.has(itemId), 'item-not-conserved');
    items.add(itemId);
  }

  #unlist(sellerId, itemId) {
    const { listings } = this.users.get(sellerId);
    const price = listings.get(itemId);
    this.#require(listings.delete(itemId), 'item-not-conserved');
    return price ?? 0;
  }

  #changeSale(sale, changes) {
    for (const field in changes) sale[field] += changes[field];
    this.#require(availableIn(sale) >= 0, 'oversold');
    sale.history.push({ atMs: this.nowMs, available: availableIn(sale) });
    this.unseen.delete(sighting.sale(sale));
  }

  #restock(saleId, stock) {
    const sale = this.sales.get(saleId);
    this.#changeSale(sale, { stock });
    return { saleId, stock: sale.stock, available: availableIn(sale) };
  }

  #useAllowance(userId, sale, units) {
    for (const { used, perUserLimit } of sale.campaignId ? [sale, this.campaigns.get(sale.campaignId)] : [sale]) {
      used.set(userId, (used.get(userId) ?? 0) + units);
      this.#require(units < 0 || used.get(userId) <= (perUserLimit ?? Infinity), 'over-limit');
    }
  }

  #moveOrder(orderId, from, to) {
    const order = this.orders.get(orderId);
    this.#require(order.state === from, 'doubled-effect');
    this.#require(this.event.order.orderId === orderId && this.event.order.state === to, 'wrong-event');
    order.state = to;
    this.unseen.delete(sighting.order(order));
    return order;
  }

  #moveLiveHold(orderId, to) {
    const order = this.#moveOrder(orderId, 'held', to);
    this.#require(this.nowMs < order.expiresAtMs, 'used-after-expiry');
    return order;
  }

  #sell(order, wasHeld) {
    const codes = [...(this.event.order.codes ?? [])];
    for (const { sale, quantity } of order.lines) {
      this.#changeSale(sale, { held: wasHeld ? -quantity : 0, sold: quantity, revenue: quantity * sale.price });
      if (sale.kind !== 'codes') continue;
      for (let i = 0; i < quantity; i++) this.#require(sale.pool.delete(codes.shift()), 'code-not-conserved');
    }
    this.#require(codes.length === 0, 'code-not-conserved');
    order.codes = this.event.order.codes;
  }

  #release(order) {
    for (const { sale, quantity } of order.lines) {
      this.#changeSale(sale, { held: -quantity });
      this.#useAllowance(order.userId, sale, -quantity);
    }
    this.#repay(order);
  }
}

function statusOf({ orderId, state, total, expiresAtMs, codes }) {
  const status = { orderId, orderState: state, total };
  if (state === 'held') status.expiresAt = new Date(expiresAtMs).toISOString();
  if (codes) status.codes = codes;
  return status;
}
