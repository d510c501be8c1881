import type { ComponentChildren } from 'preact';
import type { Result } from '../../../../contract/results.js';
import type { Session } from '../../answers.js';
import { useShop } from '../context.js';
import { inWords, number } from '../format.js';
import type { ViewName } from '../urls.js';
import type { Fact } from './layout.js';
import { Badge, Codes, Link, Money, Several, Text, Time } from './values.js';

/*
 * Results are shown by the names of their fields, so a new kind needs nothing here. A plug-in may give any name any
 * value, so each value is checked first.
 */

type Fields = Record<string, unknown>;

const LINKS: Partial<Record<string, ViewName>> = {
  ...Object.fromEntries(['userId', 'fromId', 'toId', 'buyerId', 'sellerId', 'payerId'].map((name) => [name, 'user'])),
  saleId: 'sale',
  quotaId: 'quota',
  promotionId: 'promotion',
  orderId: 'order',
  offerId: 'offer',
};
/** Amounts of the record's `assetId`, and of its `currency`. */
const HOLDINGS = ['amount', 'funds', 'required', 'balance'];
const PRICES = ['price', 'maxPrice', 'total', 'maxTotal', 'refunded', 'fee', 'discount'];

const asText = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));

export function valueOf(name: string, value: unknown, record: Fields): ComponentChildren {
  if (value === null || value === undefined) return null;
  if (name === 'codes' && Array.isArray(value)) return <Codes codes={value.map(asText)} />;
  if (Array.isArray(value)) return <Several>{value.map((entry) => valueOf(name, entry, record))}</Several>;
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (Number.isSafeInteger(value)) {
    const asset = (HOLDINGS.includes(name) ? record.assetId : record.currency) ?? '';
    const isMoney = (HOLDINGS.includes(name) || PRICES.includes(name)) && typeof asset === 'string';
    return isMoney ? <Money amount={value as number} asset={asset} /> : number(value as number);
  }
  if (typeof value !== 'string') return <Text>{asText(value)}</Text>;
  const view = Object.hasOwn(LINKS, name) && LINKS[name];
  if (view) return <Link to={view} id={value} />;
  if (name.endsWith('At') && /^\d{4}-.*Z$/.test(value) && !Number.isNaN(Date.parse(value))) return <Time at={value} />;
  return name === 'orderState' ? <Badge>{value}</Badge> : <Text>{value}</Text>;
}

export const factsOf = (record: object, leftOut: unknown[], labels: Record<string, string> = {}): Fact[] =>
  Object.entries(record)
    .filter(([name]) => !leftOut.includes(name))
    .map(([name, value]) => [
      Object.hasOwn(labels, name) ? labels[name]! : inWords(name.replace(/Id$/, '')),
      valueOf(name, value, record as Fields),
    ]);

/** These are not facts, or are shown in another way. */
const FRAMING = ['id', 'type', 'status', 'reason', 'replayed', 'conflict'];

const explanationIn = ({ status, message }: Fields) => status === 'rejected' && typeof message === 'string' && message;

/** The steps of an accepted transaction. */
export const stepsIn = ({ type, status, results }: { type?: unknown; status?: unknown; results?: unknown }) =>
  type === 'transaction' && status === 'accepted' ? (results as { type: string }[]) : undefined;

/** An offer's result adds its trades up. */
const OF_OFFER = { total: 'All its trades', fee: 'Fees that all their sellers paid' };

/** Of a result, or of one of a transaction's steps. */
export const resultFacts = (result: object): Fact[] =>
  factsOf(
    result,
    [...FRAMING, explanationIn(result as Fields) && 'message', stepsIn(result) && 'results'],
    (result as Fields).type === 'place-offer' ? OF_OFFER : {},
  );

/** What a reason means, unless it is a plug-in's own. */
export const meaningOf = ({ meanings }: Session, reason: string) =>
  Object.hasOwn(meanings, reason) ? meanings[reason] : undefined;

/** A meaning names fields and facts as the API does. Those that stand for a count give way to it. */
function inMeaning(name: string, facts: object): string {
  const value = (facts as Fields)[name];
  return ['quantity', 'index'].includes(name) && typeof value === 'number'
    ? number(value)
    : inWords(name).toLowerCase();
}

/** Why a command was rejected, in words and by name. */
export function Reason({ of: result }: { of: Result & { status: 'rejected' } }) {
  const { session } = useShop();
  const message = explanationIn({ ...result });
  const meaning = message
    ? `${message}.`
    : meaningOf(session, result.reason)?.replace(/`(\w+)`/g, (_, name: string) => inMeaning(name, result));
  return (
    <>
      {meaning} <code>{result.reason}</code>
    </>
  );
}
