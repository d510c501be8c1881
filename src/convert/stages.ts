import { newLimitId } from '../rules/changes.js';
import { isCursor } from '../store/cursors.js';
import { sortable } from '../store/ids.js';
import type { TableLayout } from '../store/layout.js';
import { EMPTY, prunedIds } from '../store/id-sets.js';
import { totals } from '../store/totals.js';
import { assets, holdings } from '../tables/assets.js';
import { feeRemainders, fees, FUNDS, supply } from '../tables/items.js';
import { levels, offers } from '../tables/offers.js';
import { PRUNED_LONE_ORDERS } from '../tables/orders.js';
import { promotions, vouchers } from '../tables/promotions.js';
import { type Quota, quotas, removedSeats, type Seat, seats } from '../tables/quotas.js';
import { erasedDigests } from '../tables/results.js';
import { campaigns, codes, removedCodes, type Sale, sales } from '../tables/sales.js';
import { tasks } from '../tables/scopes.js';
import { withdrawals } from '../tables/users.js';
import { convertEvents, offerIn } from './events.js';
import { convertSaleOrders, SALE_ORDERS } from './orders.js';
import { convertAbout, convertRecord, convertRejection, splitDigest } from './results.js';
import { hashAt, indexAt, keysAt, publicScores, type Source, streamAt } from './sources.js';
import {
  convertAllowance,
  convertListing,
  convertOrderPage,
  convertOwned,
  convertShopper,
  convertTerms,
  convertWallet,
} from './users.js';
import { type Change, checked, inserting, notes, objectIn, unlink, wholeNumber } from './values.js';

/* Every key of formats 1 and 2, in the order in which they are converted. Format 2 only added to format 1. */

export interface Stage {
  source: Source;
  /** Throws if the entry is damaged. */
  convert: (name: string, value: string) => Change;
}

/** What the new indexes replace, and what an erasure that was killed left behind. */
export const NEEDLESS = `journal-copier journal-copy history sale-ids pool waiting seat-order free-seats sale-promotions
  offers user-assets books user-offers`.split(/\s+/);

/** Holds, listings and offers tell their own deadlines. Only the tasks, whose time is 0, are stored nowhere else. */
export const DEADLINES = indexAt('holds', `(\t${sortable(1)}`);

function convertTask(entry: string): Change {
  const [, , kind = '', ...id] = entry.split('\t');
  return inserting(tasks, { kind, id: id.join('\t') });
}

function convertTotal(name: string, value: string): Change {
  if (name === 'migrating' || name === 'indexed-events') return () => undefined;
  if (name !== 'pruned-events')
    return inserting(totals, { name: name === 'lone-orders' ? PRUNED_LONE_ORDERS : name, value: BigInt(value) });
  if (!isCursor(value)) throw new Error('The mark of the last prune is damaged');
  return (draft) => draft.write({ command: 'SET', keys: [draft.keys.prunedTo], args: [value] });
}

function withLimitId<Row extends { limitId: number }>(table: TableLayout<Row>, fields: object): Change {
  const row = checked(table, { ...fields, limitId: 0 } as Row);
  return (draft) => draft.rowsOf(table).insert({ ...row, limitId: newLimitId(draft) });
}

interface OldSale extends Omit<Sale, 'removedCodes' | 'cancelled'> {
  /** How many were removed, and how many of the gaps that they left lie before the next code to issue. */
  removedCodes?: { all: number; passed: number };
  cancelled?: { atMs: number; sweptTo?: string };
}

/** The note of the position from which a sale's codes are unissued. */
const issuedTo = (saleId: string) => `issued ${saleId}`;

function convertSale(saleId: string, stored: string): Change {
  const old = objectIn(stored) as unknown as OldSale;
  const { pruned, removedCodes, cancelled } = old;
  const insert = withLimitId(sales, {
    ...old,
    saleId,
    orders: '',
    listed: 0,
    openFrom: 0,
    openCounts: 0,
    pruned: pruned && { ...pruned, refunded: pruned.refunded ?? 0 },
    removedCodes: removedCodes?.all,
    // The list is numbered anew, and going over an order twice does nothing.
    cancelled: cancelled && { atMs: cancelled.atMs, sweptTo: cancelled.sweptTo === undefined ? undefined : 0 },
  });
  const note = { name: issuedTo(saleId), text: String(old.sold + (removedCodes?.passed ?? 0)) };
  return (draft) => {
    insert(draft);
    if (old.kind === 'codes') notes(draft).insert(note);
  };
}

function convertCode(field: string, stored: string): Change {
  const [saleId = '', code = ''] = field.split('\t');
  const position = wholeNumber(stored);
  return (draft) => {
    const issued = position < Number(notes(draft).require(issuedTo(saleId)).text) || undefined;
    codes(draft).insert({ saleId, code, position, issued });
  };
}

function convertPrunedIds(name: string, stored: string): Change {
  if (name !== EMPTY.name) return inserting(prunedIds.buckets, { bucket: name, fingerprints: stored });
  const [ids, buckets] = stored.split('\t');
  return inserting(prunedIds.size, { name, ids: wholeNumber(ids), buckets: wholeNumber(buckets) });
}

const stage = (source: Source | string, convert: Stage['convert']): Stage => ({
  source: typeof source === 'string' ? hashAt(source) : source,
  convert,
});

/** For a hash with an entry for each row. `rowOf` gets the ids in its field, and the tab-separated parts of its value. */
const rows = <Row extends object>(
  keyName: string,
  table: TableLayout<Row>,
  rowOf: (ids: [string, string], parts: [string, string, string]) => NoInfer<Row>,
) => stage(keyName, (name, value) => inserting(table, rowOf(name.split('\t') as never, value.split('\t') as never)));

export const stages: Stage[] = [
  stage('totals', convertTotal),
  stage(DEADLINES, convertTask),

  stage('campaigns', (campaignId, limit) => withLimitId(campaigns, { campaignId, perUserLimit: wholeNumber(limit) })),
  stage('promotions', (promotionId, stored) => withLimitId(promotions, { ...objectIn(stored), promotionId })),
  stage('sales', convertSale),
  stage('quotas', (quotaId, stored) => inserting(quotas, { ...objectIn(stored), quotaId } as Quota)),
  stage('codes', convertCode),
  rows('removed-codes', removedCodes, ([saleId, hash]) => ({ saleId, hash })),
  rows('seats', seats, ([quotaId, seat], [position, state, orderId]) => ({
    quotaId,
    seat,
    position: wholeNumber(position),
    state: state as Seat['state'],
    orderId: orderId || undefined,
  })),
  rows('removed-seats', removedSeats, ([quotaId, seat]) => ({ quotaId, seat })),
  rows('vouchers', vouchers, ([key], [promotionId, uses, pruned]) => ({
    key,
    promotionId,
    uses: wholeNumber(uses),
    pruned: wholeNumber(pruned),
  })),

  stage('shoppers', convertShopper),
  stage('allowances', convertAllowance),
  stage('order-pages', convertOrderPage),
  stage(keysAt('users:', 'user'), convertWallet),
  rows('withdrawals', withdrawals, ([userId], [commandId]) => ({ userId, commandId })),

  stage(keysAt('inventory:', 'members'), convertOwned),
  stage(publicScores('market'), convertListing),
  stage('listing-terms', convertTerms),
  stage(keysAt('listings:', 'nothing'), (userId) => (draft) => unlink(draft, `listings:${userId}`)),
  rows('supply', supply, ([itemId], [count]) => ({ itemId, count: wholeNumber(count) })),
  rows('fees', fees, ([name], [userId, rate]) => ({ name, userId, basisPoints: wholeNumber(rate) })),
  rows('fee-remainders', feeRemainders, ([userId, currency = FUNDS], [remainder]) => ({
    userId,
    currency,
    remainder: wholeNumber(remainder),
  })),
  rows('assets', assets, ([assetId], [total]) => ({ assetId, supply: wholeNumber(total) })),
  rows('holdings', holdings, ([userId, assetId], [amount]) => ({ userId, assetId, amount: wholeNumber(amount) })),
  stage('offer-records', (_, stored) => inserting(offers, offerIn(stored))),
  rows('book-levels', levels, ([level], [units]) => ({ level, units: BigInt(units) })),

  stage('pruned-ids', convertPrunedIds),
  rows('erased-digests', erasedDigests, ([id], digests) => ({ id, digests: digests.map((it) => splitDigest(it)[0]) })),
  stage('records', convertRecord),
  stage(indexAt(SALE_ORDERS), convertSaleOrders),
  stage('rejections', convertRejection),
  stage('rejected-about', convertAbout),
  stage(streamAt('journal'), convertEvents),
];
