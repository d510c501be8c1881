import { z } from 'zod';
import type { ListingView } from '../contract/subjects/users.js';
import { type Attributes, isAttributes, isoTime } from '../contract/values.js';
import { sortable, WITHIN } from '../store/ids.js';
import { field } from '../store/packer.js';
import { type RowOf, table } from '../store/table.js';
import { holdings } from './assets.js';
import { userScope } from './scopes.js';
import { users } from './users.js';

/** A rate of 100%, in basis points. */
export const WHOLE = 10_000;
export const feeRate = field.count.max(WHOLE);

export const marketMember = (itemId: string, sellerId: string) => `${itemId}.${sellerId}`;

/** What a buyer looks for: the listings in one currency, perhaps only those of one item or one kind. */
export type Search = Partial<Record<'itemId' | 'kind' | 'currency', string | undefined>>;

const groupOf = ({ itemId = '', kind = '', currency = FUNDS }: Search) => [currency, kind, itemId].join(WITHIN);

/** The searches that find a listing, apart from those which `byPrice` and the public key answer. */
function searchesFor({ itemId, kind, currency }: Search): string[] {
  const ofKind = kind === undefined ? [] : [{ kind, currency }];
  return (currency === undefined ? ofKind : [...ofKind, { itemId, currency }, { currency }]).map(groupOf);
}

const isInFunds = ({ price, currency }: Search & { price?: number | undefined }) =>
  price !== undefined && currency === undefined;

/** What each user owns. An item with a price is listed, and any other is in the inventory. */
export const items = table('items', {
  noun: 'The item',
  invariant: 'items',
  row: z.object({
    userId: field.text,
    itemId: field.text,
    price: field.count.optional(),
    feeBasisPoints: feeRate.optional(),
    expiresAtMs: field.time.optional(),
    /** The command that listed it, if it expires. Its expiry names that. */
    commandId: field.text.optional(),
    /** The asset that its price is in. */
    currency: field.text.optional(),
    kind: field.text.optional(),
    attributes: z.custom<Attributes>(isAttributes).optional(),
  }),
  key: ['userId', 'itemId'],
  indexes: {
    unlisted: { group: 'userId', when: ({ price }) => price === undefined },
    listed: { group: 'userId', when: ({ price }) => price !== undefined },
    byPrice: { group: 'itemId', when: isInFunds, order: ({ price }) => sortable(price!) },
    bySearch: {
      group: searchesFor,
      when: ({ price, kind, currency }) => price !== undefined && (kind ?? currency) !== undefined,
      order: ({ price }) => sortable(price!),
    },
  },
  publicKeys: {
    'inventory:': {
      type: 'set',
      cellsOf: ({ userId, itemId, price }) => (price === undefined ? [[userId, itemId, '']] : []),
    },
    // Other services read a score as a price in funds, so listings in other currencies are left out.
    market: {
      type: 'zset',
      cellsOf: (item) => (isInFunds(item) ? [['', marketMember(item.itemId, item.userId), item.price!]] : []),
    },
  },
  due: ({ userId, expiresAtMs }) =>
    expiresAtMs === undefined ? undefined : { atMs: expiresAtMs, scopes: [userScope(userId)] },
  refers({ userId, feeBasisPoints, currency }, prefetch) {
    prefetch(users, userId);
    if (currency !== undefined) prefetch(holdings, userId, currency);
    if (feeBasisPoints) prefetch(feeRemainders, userId, currency ?? FUNDS);
  },
});

export type OwnedItem = RowOf<typeof items>;
export type Listing = OwnedItem & { price: number };

export const isListed = (item: OwnedItem | undefined): item is Listing => item?.price !== undefined;

/** The index and group that have a search's listings, cheapest first. There is no group for all listings in funds. */
export function listingsOf(search: Search) {
  const { byPrice, bySearch } = items.indexes;
  return (search.kind ?? search.currency) === undefined
    ? { index: byPrice, group: search.itemId }
    : { index: bySearch, group: groupOf(search) };
}

/** Adds an item's kind and attributes to some facts. A plug-in may change those, so they get a copy. */
export function withTraits<Facts extends object>(facts: Facts, { kind, attributes }: OwnedItem) {
  const shown: Facts & Pick<ListingView, 'kind' | 'attributes'> = facts;
  if (kind !== undefined) Object.assign(shown, { kind });
  if (attributes) Object.assign(shown, { attributes: { ...attributes } });
  return shown;
}

export function viewListing(listing: OwnedItem): ListingView {
  const { userId, itemId, price, feeBasisPoints, expiresAtMs, currency } = listing;
  const view: ListingView = { sellerId: userId, itemId, price: price! };
  if (feeBasisPoints) view.feeBasisPoints = feeBasisPoints;
  if (expiresAtMs !== undefined) view.expiresAt = isoTime(expiresAtMs);
  if (currency !== undefined) view.currency = currency;
  return withTraits(view, listing);
}

/** How many of each item exist. */
export const supply = table('supply', {
  noun: 'The supply of',
  invariant: 'items',
  row: z.object({ itemId: field.text, count: field.count }),
  key: ['itemId'],
});

/** It has one row, named `MARKET`. */
export const fees = table('fees', {
  noun: 'The fee of the',
  row: z.object({ name: field.text, basisPoints: feeRate, userId: field.text }),
  key: ['name'],
  refers: ({ userId }, prefetch) => prefetch(users, userId),
});
export const MARKET = 'market';

/** Stands for the shop's funds where a key needs a currency. */
export const FUNDS = '';

/**
 * The ten-thousandths of a unit that a seller's fees have left unpaid. The next fee takes them in, so that splitting a
 * sale saves nothing. Nothing is stored for 0.
 */
export const feeRemainders = table('fee-remainders', {
  noun: 'The remainder of the fees of',
  row: z.object({ userId: field.text, currency: field.text, remainder: field.count.lt(WHOLE) }),
  key: ['userId', 'currency'],
});
