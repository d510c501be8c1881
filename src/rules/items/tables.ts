import type { ListingView } from '../../contract/subjects/users.js';
import { isoTime } from '../../contract/values.js';
import type { Cell } from '../../store/cells.js';
import { asMember, asNumber, type Codec, pair, sortable, storedTime, wholeNumber } from '../../store/codecs.js';
import { hashTable, sortedIndex, table } from '../../store/declare.js';
import { HashTable, KeyTable } from '../../store/table.js';
import type { Entry } from '../../store/unordered-pages.js';
import type { Workspace } from '../../store/workspace.js';
import { entriesOf } from '../due.js';
import { userScope } from '../scopes.js';
import { rateIn } from './fee.js';
import { SellerTable } from './seller-table.js';

/** What a listing has beside its price. */
export interface Terms {
  readonly feeBasisPoints: number;
  /** 0 if it never expires. */
  readonly expiresAtMs: number;
  /** The command that placed it, which its expiry names. Empty if it never expires. */
  readonly commandId: string;
}

/** These are not stored. */
export const NO_TERMS: Terms = { feeBasisPoints: 0, expiresAtMs: 0, commandId: '' };

const asTerms: Codec<Terms> = {
  encode: ({ feeBasisPoints, expiresAtMs, commandId }) => `${feeBasisPoints}\t${expiresAtMs}\t${commandId}`,
  decode(stored) {
    const [rate, expiresAtMs, commandId = ''] = stored.split('\t');
    return { feeBasisPoints: rateIn(rate), expiresAtMs: storedTime(wholeNumber(expiresAtMs)), commandId };
  },
};

export function termsOf(feeBasisPoints: number, expiresAt: string | undefined, commandId: string): Terms {
  if (expiresAt !== undefined) return { feeBasisPoints, expiresAtMs: Date.parse(expiresAt), commandId };
  return feeBasisPoints > 0 ? { ...NO_TERMS, feeBasisPoints } : NO_TERMS;
}

export interface ListingId {
  sellerId: string;
  itemId: string;
}

export interface Listing extends ListingId {
  price: number;
  terms: Terms;
}

export function viewListing({ sellerId, itemId, price, terms }: Listing): ListingView {
  const view: ListingView = { sellerId, itemId, price };
  if (terms.feeBasisPoints) view.feeBasisPoints = terms.feeBasisPoints;
  if (terms.expiresAtMs) view.expiresAt = isoTime(terms.expiresAtMs);
  return view;
}

/** The kind of task that expires a listing. */
export const LISTING = 'listing';

export const deadlinesOf = ({ sellerId, itemId, terms }: Omit<Listing, 'price'>) =>
  terms.expiresAtMs ? entriesOf(LISTING, pair(sellerId, itemId), terms.expiresAtMs, [userScope(sellerId)]) : [];

export const marketMember = (itemId: string, sellerId: string) => `${itemId}.${sellerId}`;

export const entryOf = ({ itemId, price, sellerId }: ListingView) => `${itemId}\t${sortable(price)}\t${sellerId}`;

export function listingOfEntry(entry: string): ListingView {
  const [itemId = '', price, sellerId = ''] = entry.split('\t');
  return { itemId, sellerId, price: Number(price) };
}

export function listingOfMember(member: string, price: string): ListingView {
  const dot = member.indexOf('.');
  return { itemId: member.slice(0, dot), sellerId: member.slice(dot + 1), price: Number(price) };
}

export const listingsOf = (sellerId: string, entries: Entry[]): ListingView[] =>
  entries.map(([itemId, price]) => ({ itemId, sellerId, price: Number(price) }));

/** The public market, as prices by seller and item. */
class PriceTable extends HashTable<number> {
  protected override readonly commands: HashTable<number>['commands'] = ['zmscore', 'ZADD', 'ZREM'];

  constructor(workspace: Workspace, key: string, previous: PriceTable | undefined) {
    super(workspace, key, asNumber, previous);
  }

  protected override nameOf({ id: sellerId, subId: itemId = '' }: Cell<number>): string {
    return marketMember(itemId, sellerId);
  }

  protected override addEntry(args: string[], member: string, price: string): void {
    args.push(price, member);
  }
}

/** By user and item. */
export const inventory = table<KeyTable<true>>(
  'inventory:',
  'set',
  (draft, prefix, previous) => new KeyTable(draft, prefix, asMember, 'set', previous),
);
/** How many of each item exist. */
export const supply = hashTable('supply', asNumber);

/* Each listing is kept three ways: in the public market, by item and price, and by seller for reading a user. */
export const prices = table<PriceTable>('market', 'zset', (...made) => new PriceTable(...made));
/** Its key has the name that format 1 gave it, and holds no offers. */
export const listingsByItem = sortedIndex('offers');
export const listingsBySeller = table<SellerTable>('listings:', 'hash', (...made) => new SellerTable(...made));
/** By seller and item. */
export const terms = hashTable('listing-terms', asTerms);
