import type { Keys } from '../contract/names.js';
import type { ListingView } from '../contract/views.js';
import type { State } from '../rules/state.js';
import { asNumber, sortable } from './codecs.js';
import { SortedIndex } from './sorted-index.js';
import { KeyTable, PriceTable } from './table.js';
import type { Workspace } from './workspace.js';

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

/** Each listing is kept three ways: in the public market, by item and price, and by seller for reading a user. */
export class Market implements MarketState {
  private readonly prices: PriceTable;
  private readonly offers: SortedIndex;
  private readonly bySeller: KeyTable<number>;

  constructor(workspace: Workspace, keys: Keys) {
    this.prices = new PriceTable(workspace, keys.market);
    this.offers = new SortedIndex(workspace, keys.offers);
    this.bySeller = new KeyTable(workspace, keys.listings, asNumber, 'hash');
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
    this.bySeller.set(listing.price, listing.sellerId, listing.itemId);
  }

  remove(listing: ListingView): void {
    this.prices.delete(listing.sellerId, listing.itemId);
    this.offers.remove(offerOf(listing));
    this.bySeller.delete(listing.sellerId, listing.itemId);
  }
}
