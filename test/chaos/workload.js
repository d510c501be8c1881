import { byWeight } from './random.js';

const USERS = 120;
/** Few traders and few items, so that they fight over the same listings. */
const TRADERS = 12;
const ITEMS = 6;
/** Holds are either short enough to run out during the round, or outlast it. */
export const LONG_HOLD_MS = 3_600_000;

/** The last few things of a kind, which new commands contend for. */
class Recent {
  items = [];

  constructor(size, random) {
    Object.assign(this, { size, random });
  }

  add(item) {
    if (this.items.push(item) > this.size) this.items.shift();
  }

  pick() {
    return this.random.pick(this.items) ?? 'none';
  }
}

/** Makes up one shop's commands: a run of small drops that sell out, beside a busy market. */
export class Workload {
  serial = 0;

  constructor(random) {
    this.random = random;
    this.campaigns = new Recent(2, random);
    this.sales = new Recent(4, random);
    this.codeSales = new Recent(2, random);
    this.holds = new Recent(150, random);
    this.orders = new Recent(300, random);
    this.kinds = this.describeKinds();
    this.deck = byWeight(Object.entries(this.kinds));
  }

  opening() {
    // The last few are left for the load to create.
    const users = Array.from({ length: USERS - 10 }, (_, i) =>
      this.make('create-user', { userId: `u${i}`, funds: 100 }),
    );
    return [...users, this.make('create-campaign'), this.make('create-sale'), this.make('create-sale')];
  }

  next() {
    return this.make(this.random.pick(this.deck));
  }

  /** Aims later commands at what is known to exist. */
  learn({ type, kind }, result) {
    if (result.status !== 'accepted') return;
    if (type === 'create-campaign') this.campaigns.add(result.campaignId);
    if (type === 'create-sale') this.sales.add(result.saleId);
    if (kind === 'codes') this.codeSales.add(result.saleId);
    if (result.orderState) (result.orderState === 'held' ? this.holds : this.orders).add(result.orderId);
  }

  user() {
    return `u${this.random.between(0, USERS - 1)}`;
  }

  make(type, fields) {
    const id = `c${this.serial++}`;
    return { type, id, ...(fields ?? this.kinds[type].fields(id)) };
  }

  describeKinds() {
    const { between, chance, pick } = this.random;
    const kind = (weight, fields) => ({ weight, fields });
    const trader = () => `u${between(0, TRADERS - 1)}`;
    const item = () => `i${between(1, ITEMS)}`;
    const holdMs = () => (chance(0.25) ? LONG_HOLD_MS : between(50, 2_500));
    const line = () => ({ saleId: this.sales.pick(), quantity: chance(0.8) ? 1 : between(2, 3) });

    return {
      'create-user': kind(2, () => ({ userId: `u${between(0, 3 * USERS)}`, funds: between(0, 500) })),
      deposit: kind(40, () => ({ userId: this.user(), amount: between(1, 250) })),
      withdraw: kind(15, () => ({ userId: this.user(), amount: between(1, 500) })),
      'grant-item': kind(10, () => ({ userId: trader(), itemId: item() })),
      'revoke-item': kind(12, () => ({ userId: trader(), itemId: item() })),
      'list-item': kind(35, () => ({ sellerId: trader(), itemId: item(), price: between(1, 60) })),
      'cancel-listing': kind(6, () => ({ sellerId: trader(), itemId: item() })),
      'purchase-item': kind(20, () => ({ buyerId: trader(), sellerId: trader(), itemId: item(), maxPrice: 50 })),
      'purchase-cheapest': kind(12, () => ({ buyerId: trader(), itemId: item(), maxPrice: between(20, 60) })),
      'create-campaign': kind(1, (id) => ({ campaignId: `campaign-${id}`, perUserLimit: between(2, 12) })),
      'create-sale': kind(1, (id) => ({
        saleId: `sale-${id}`,
        ...(chance(0.2) ? { kind: 'codes' } : { stock: between(1, 1_500) }),
        ...(chance(0.8) && { price: between(1, 20), payment: pick(['wallet', 'external']) }),
        ...(chance(0.3) && { perUserLimit: between(1, 8) }),
        ...(chance(0.2) && { campaignId: this.campaigns.pick() }),
      })),
      'update-sale': kind(2, () => ({
        saleId: this.sales.pick(),
        ...(chance(0.7) ? { paused: chance(0.08) } : { perUserLimit: pick([null, 1, 5]) }),
      })),
      'adjust-stock': kind(4, () => ({ saleId: this.sales.pick(), delta: pick([-20, -1, 1, 5, 30]) })),
      'add-codes': kind(4, (id) => ({
        saleId: this.codeSales.pick(),
        codes: Array.from({ length: between(1, 20) }, (_, i) => (chance(0.01) ? 'common' : `${id}-${i}`)),
      })),
      'place-order': kind(1_000, () => ({
        userId: this.user(),
        lines: chance(0.9) ? [line()] : [line(), line()],
        ...(chance(0.07) && { holdMs: holdMs() }),
      })),
      'confirm-order': kind(25, () => ({ orderId: this.holds.pick() })),
      'extend-hold': kind(8, () => ({ orderId: this.holds.pick(), holdMs: holdMs() })),
      'cancel-order': kind(10, () => ({ orderId: this.holds.pick() })),
      'refund-order': kind(15, () => ({ orderId: this.orders.pick(), restock: chance(0.7) })),
    };
  }
}
