import { type Keys, marketMember } from '../contract/names.js';
import type { ListingView } from '../contract/views.js';
import type { State } from '../rules/state.js';
import { asNumber, sortable } from './codecs.js';
import { SortedIndex } from './sorted-index.js';
import { KeyTable } from './table.js';
import { type Part, type Workspace, type Write, writeToKey } from './workspace.js';

type MarketState = State['market'];

export const offerOf = ({ itemId, price, sellerId }: ListingView) => `${itemId}\t${sortable(price)}\t${sellerId}`;

export function listingOfOffer(offer: string): ListingView {
  const [itemId = '', price, sellerId = ''] = offer.split('\t');
  return { itemId, sellerId, price: Number(price) };
}

export function listingOfMember(member: string, price: string): ListingView {
  const dot = member.indexOf('.');
  return { itemId: member.slice(0, dot), sellerId: member.slice(dot + 1), price: Number(price) };
}

/** Each listing is kept three ways: by seller, by item and price, and in the public market, which is only written. */
export class Market implements MarketState, Part {
  private readonly prices: KeyTable<number>;
  private readonly offers: SortedIndex;
  private readonly published = new Map<string, number | undefined>();

  constructor(
    workspace: Workspace,
    private readonly keys: Keys,
  ) {
    this.prices = new KeyTable(workspace, keys.listings, asNumber, 'hash');
    this.offers = new SortedIndex(workspace, keys.offers);
    workspace.parts.push(this);
  }

  price(sellerId: string, itemId: string): number | undefined {
    return this.prices.get(sellerId, itemId);
  }

  peek(sellerId: string, itemId: string): void {
    this.prices.peek(sellerId, itemId);
  }

  cheapest(itemId: string): ListingView | undefined {
    const offer = this.offers.first(itemId);
    return offer === undefined ? undefined : listingOfOffer(offer);
  }

  peekCheapest(itemId: string, count = 128): ListingView[] {
    return this.offers.peek(itemId, count).map(listingOfOffer);
  }

  add(listing: ListingView): void {
    this.prices.set(listing.price, listing.sellerId, listing.itemId);
    this.offers.add(offerOf(listing));
    this.published.set(marketMember(listing.itemId, listing.sellerId), listing.price);
  }

  remove(listing: ListingView): void {
    this.prices.delete(listing.sellerId, listing.itemId);
    this.offers.remove(offerOf(listing));
    this.published.set(marketMember(listing.itemId, listing.sellerId), undefined);
  }

  reset(): void {
    this.published.clear();
  }

  collect(writes: Write[]): void {
    const added: string[] = [];
    const removed: string[] = [];
    for (const [member, price] of this.published) {
      if (price === undefined) removed.push(member);
      else added.push(String(price), member);
    }
    writeToKey(writes, 'ZREM', this.keys.market, removed);
    writeToKey(writes, 'ZADD', this.keys.market, added);
  }
}
