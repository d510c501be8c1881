import type { CommandType } from '../contract/commands.js';
import { type Reason, reasons } from '../contract/reasons.js';
import type { RecordedResult } from '../contract/results.js';
import type { Refusal } from '../rules/rule.js';
import type { Order } from '../rules/state.js';
import { asPlaced, orderStatus } from '../rules/views.js';
import { letters } from './codecs.js';
import { DIGEST_LENGTH } from './digest.js';
import { unpackOrder } from './packed-order.js';

/*
 * A record starts with the command's digest and a letter for its type. Then comes
 *   for an order:          the packed order, from which the first result follows
 *   for another accepted:  the time, and the facts as JSON
 *   for a rejection:       the time, a letter for the reason, and the values of its facts as JSON
 * Rejections have a hash of their own, so that ageing them out never walks the orders.
 */

const types = letters<CommandType>({
  'create-user': 'u',
  deposit: 'd',
  withdraw: 'w',
  'grant-item': 'g',
  'revoke-item': 'v',
  'list-item': 'l',
  'cancel-listing': 'L',
  'purchase-item': 'p',
  'purchase-cheapest': 'P',
  'create-campaign': 'm',
  'create-sale': 's',
  'update-sale': 'S',
  'adjust-stock': 'a',
  'add-codes': 'k',
  'place-order': 'o',
  'confirm-order': 'c',
  'extend-hold': 'e',
  'cancel-order': 'x',
  'refund-order': 'r',
});

const reasonLetters = letters<Reason>({
  user_exists: 'a',
  unknown_user: 'b',
  insufficient_funds: 'c',
  already_owned: 'd',
  already_listed: 'e',
  not_owned: 'f',
  not_listed: 'g',
  own_listing: 'h',
  price_above_max: 'i',
  campaign_exists: 'j',
  unknown_campaign: 'k',
  sale_exists: 'l',
  unknown_sale: 'm',
  wrong_sale_kind: 'n',
  stock_in_use: 'o',
  duplicate_code: 'p',
  not_started: 'q',
  ended: 'r',
  paused: 's',
  limit_reached: 't',
  sold_out: 'u',
  too_many_codes: 'v',
  unknown_order: 'w',
  order_held: 'x',
  order_confirmed: 'y',
  order_cancelled: 'z',
  order_expired: 'A',
  order_refunded: 'B',
  overflow: 'C',
});

const factNames = Object.fromEntries(
  Object.entries(reasons).map(([reason, { facts }]) => [reason, Object.keys(facts.shape)]),
) as Record<Reason, string[]>;

const AFTER_TYPE = DIGEST_LENGTH + 1;
const TIME_LENGTH = 9;
const AFTER_TIME = AFTER_TYPE + TIME_LENGTH;

export const stampOf = (ms: number) => ms.toString(36).padStart(TIME_LENGTH, '0');

export const digestIn = (record: string) => record.slice(0, DIGEST_LENGTH);

export const orderRecord = (digest: string, packedOrder: string) => digest + types.of['place-order'] + packedOrder;

export const acceptedRecord = (digest: string, type: CommandType, stamp: string, facts: object) =>
  digest + types.of[type] + stamp + JSON.stringify(facts);

export function rejectionRecord(digest: string, type: CommandType, stamp: string, { reason, facts }: Refusal): string {
  const values = factNames[reason].map((name) => (facts as Record<string, unknown>)[name]);
  return digest + types.of[type] + stamp + reasonLetters.of[reason] + JSON.stringify(values);
}

/** The order in an accepted command's record, if it placed one. */
export function orderIn(id: string, record: string): Order | undefined {
  return record[DIGEST_LENGTH] === types.of['place-order'] ? unpackOrder(id, record.slice(AFTER_TYPE)) : undefined;
}

/** When a command was decided, for any record but an order's. */
export const decidedAtMs = (record: string) => parseInt(record.slice(AFTER_TYPE, AFTER_TIME), 36);

export function acceptedIn(id: string, record: string): RecordedResult {
  const order = orderIn(id, record);
  const facts = order ? orderStatus(asPlaced(order)) : (JSON.parse(record.slice(AFTER_TIME)) as object);
  return { id, type: types.nameOf(record[DIGEST_LENGTH]), status: 'accepted', ...facts } as RecordedResult;
}

export function rejectionIn(id: string, record: string): RecordedResult {
  const reason = reasonLetters.nameOf(record[AFTER_TIME]);
  const values = JSON.parse(record.slice(AFTER_TIME + 1)) as unknown[];
  const facts = factNames[reason].map((name, i) => [name, values[i] ?? null]).filter(([, value]) => value !== null);
  const type = types.nameOf(record[DIGEST_LENGTH]);
  return { id, type, status: 'rejected', reason, ...Object.fromEntries(facts) } as RecordedResult;
}
