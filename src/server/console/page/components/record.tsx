import type { ComponentChildren } from 'preact';
import type { Result } from '../../../../contract/results.js';
import { useShop } from '../context.js';
import { inWords, number } from '../format.js';
import type { ViewName } from '../urls.js';
import { type Fact, Facts, Panel } from './layout.js';
import { Badge, Codes, Link, Money, Several, Text, Time } from './values.js';

/* Results are shown by the names of their fields, so a new kind needs nothing here. */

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

function valueOf(name: string, value: unknown, record: Fields): ComponentChildren {
  if (value === null || value === undefined) return null;
  if (name === 'codes' && Array.isArray(value)) return <Codes codes={value as string[]} />;
  if (Array.isArray(value)) return <Several>{value.map((entry) => valueOf(name, entry, record))}</Several>;
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (typeof value === 'number') {
    if (HOLDINGS.includes(name)) return <Money amount={value} asset={record.assetId as string} />;
    return PRICES.includes(name) ? <Money amount={value} asset={record.currency as string} /> : number(value);
  }
  if (typeof value !== 'string') return <Text>{JSON.stringify(value)}</Text>;
  const view = LINKS[name];
  if (view) return <Link to={view} id={value} />;
  if (name.endsWith('At')) return <Time at={value} />;
  return name === 'orderState' ? <Badge>{value}</Badge> : <Text>{value}</Text>;
}

/** These are not facts, or are shown in another way. */
const FRAMING = ['id', 'type', 'status', 'reason', 'message', 'replayed', 'conflict', 'results'];

/** Of a result, or of one of a transaction's steps. */
export function resultFacts(result: object): Fact[] {
  return Object.entries(result)
    .filter(([name]) => !FRAMING.includes(name))
    .map(([name, value]) => [inWords(name.replace(/Id$/, '')), valueOf(name, value, result as Fields)]);
}

/** Why a command was rejected, in words and by name. */
export function Reason({ of: result }: { of: Result & { status: 'rejected' } }) {
  const { meanings } = useShop().session;
  const meaning = 'message' in result ? `${result.message}.` : meanings[result.reason]?.replaceAll('`', '');
  return (
    <>
      {meaning} <code>{result.reason}</code>
    </>
  );
}

export function Metadata({ of }: { of?: Record<string, string> | null }) {
  if (!of) return null;
  return (
    <Panel title="Metadata">
      <Facts of={Object.entries(of).map(([name, value]) => [name, <Text key={name}>{value}</Text>])} />
    </Panel>
  );
}
