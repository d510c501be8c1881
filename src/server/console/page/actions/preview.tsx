import type { DryEvent, DryRun, Effects } from '../../../../contract/dry-run.js';
import { post } from '../api.js';
import { type Fact, Facts } from '../components/layout.js';
import { resultFacts } from '../components/record.js';
import { Money, Several, Text, Time, UnitList } from '../components/values.js';
import { useShop } from '../context.js';
import { counted, number } from '../format.js';
import { type Polled, usePolled } from '../use-polled.js';

/* What a command would do, as the service's dry run has it. The page only puts that into words. */

const TYPING_MS = 150;
const ANSWER_WITHIN_MS = 10_000;
const NAMED = 10;

export const dryRun = (shop: string, command: object, signal?: AbortSignal) =>
  post<DryRun>(`shops/${shop}/dry-runs`, command, { signal, withinMs: ANSWER_WITHIN_MS });

/** Keeps the dry run of a command up to date. That of a huge sale is much work, and is repeated less often. */
export function useDryRun(command: object | undefined): Polled<DryRun | undefined> {
  const { name } = useShop();
  async function read(signal: AbortSignal) {
    if (!command) return undefined;
    await new Promise((typed) => setTimeout(typed, TYPING_MS));
    return dryRun(name, command, signal);
  }
  return usePolled([name, command], read, (tookMs) => (command ? Math.max(1_000, 4 * tookMs) : Infinity));
}

const ORDERS: Record<keyof Effects['orders'], string> = {
  refunded: 'Refunded',
  cancelled: 'Cancelled',
  expired: 'Expired',
  confirmed: 'Confirmed',
  held: 'Held',
  waitlisted: 'Put on the waiting list',
  served: 'Served from the waiting list',
};

const MONEY = {
  toWallets: 'To wallets',
  fromWallets: 'From wallets',
  paidElsewhere: 'Counted as paid elsewhere',
  payBack: 'To pay back elsewhere',
};

const COUNTED = {
  'offer.traded': 'Trades',
  'offer.cancelled': 'Offers withdrawn',
  'item.listed': 'Items listed',
  'listing.cancelled': 'Listings withdrawn',
  'item.purchased': 'Items bought',
  'item.granted': 'Items granted',
  'item.transferred': 'Items given',
  'item.revoked': 'Items taken away',
};

/** What an event does to an order that stays in its state. */
function changeIn(event: DryEvent): Fact | undefined {
  if (!('order' in event)) return undefined;
  const { userId, lines, total, currency, expiresAt } = event.order;
  const units = <UnitList of={'lines' in event ? event.lines : lines} />;
  const changes: Partial<Record<string, Fact>> = {
    'order.fulfilled': ['Fulfilled', units],
    'order.unfulfilled': ['No longer fulfilled', units],
    'order.transferred': ['Given away', [units, ' to ', <Text>{userId}</Text>]],
    'order.amended': ['It then holds', [units, ' for ', <Money amount={total} asset={currency} />]],
    'order.extended': ['Held until', expiresAt && <Time at={expiresAt} />],
  };
  return changes[event.type];
}

const entriesOf = <Key extends string>(labels: Record<Key, string>) => Object.entries(labels) as [Key, string][];

function Tally({ of, isWhole }: { of: NonNullable<Effects['orders']['held']>; isWhole: boolean }) {
  const { orders, units, carts, bySale } = of;
  return (
    <>
      {counted(orders, 'order')}, {counted(units, 'unit')}
      {bySale.length > 1 && (
        <div class="about">
          <Several>{bySale.slice(0, NAMED).map((it) => [`${number(it.units)} × `, <Text>{it.saleId}</Text>])}</Several>
          {bySale.length > NAMED && ' and more'}
        </div>
      )}
      {isWhole && carts > 0 && <div class="about">With {counted(carts, 'cart')} of several sales, cancelled whole</div>}
    </>
  );
}

function Served({ effects: { served, orders } }: DryRun) {
  const others = orders.served!.orders - NAMED;
  return (
    <>
      {served.slice(0, NAMED).map(({ orderId, userId, units, total, walletTotal, currency }) => (
        <div key={orderId}>
          <Text>{userId}</Text>: {counted(units, 'unit')}
          {total > 0 && [
            ', ',
            <Money amount={total} asset={currency} />,
            walletTotal ? ' from their wallet' : ' to pay',
          ]}
        </div>
      ))}
      {others > 0 && `and ${number(others)} more`}
    </>
  );
}

/** All that an operator must see before a command that would be accepted is sent. */
export function consequencesOf(answer: DryRun, builtInEvents: string[]): Fact[] {
  const { orders, money, served, eventCounts } = answer.effects;
  // A plug-in's facts may have any name.
  const isOfPlugin = answer.result.type?.includes('.');
  const { payment, unrefunded, entries } = (isOfPlugin ? {} : answer.result) as Partial<
    Record<'unrefunded' | 'entries', number>
  > & {
    payment?: { ref: string; amount: number };
  };
  const amountsOf = (kind: keyof typeof MONEY) =>
    money.flatMap((it) => (it[kind] > 0 ? <Money amount={it[kind]} asset={it.currency} /> : []));
  const ofPlugins = Object.entries(eventCounts).filter(([type]) => !builtInEvents.includes(type));
  const facts: Fact[] = [
    ['Entries', entries !== undefined && number(entries)],
    ...entriesOf(ORDERS).map(([kind, label]): Fact => [
      label,
      orders[kind] && <Tally of={orders[kind]} isWhole={kind === 'cancelled'} />,
    ]),
    ['Who is served', served.length > 0 && !answer.random && <Served {...answer} />],
    ...answer.events.flatMap((event) => [changeIn(event)].filter((fact) => fact !== undefined)),
    ...entriesOf(COUNTED).map(([type, label]): Fact => [label, eventCounts[type] && number(eventCounts[type])]),
    ...entriesOf(MONEY).map(([kind, label]): Fact => [
      label,
      amountsOf(kind).length > 0 && <Several>{amountsOf(kind)}</Several>,
    ]),
    ['On the charge', payment && payment.amount > 0 && <Text>{payment.ref}</Text>],
    ['Not refunded', unrefunded && `${counted(unrefunded, 'unit')}, whose orders were pruned`],
    ['By plug-ins', ofPlugins.map(([type, count]) => `${number(count)} × ${type}`).join(', ')],
    ...(isOfPlugin ? resultFacts(answer.result) : []),
  ];
  return facts.filter(([, value]) => value);
}

export const endsOrders = ({ effects: { orders } }: DryRun) => Boolean(orders.cancelled ?? orders.expired);

export function Consequences({ of: answer }: { of: DryRun }) {
  const facts = consequencesOf(answer, useShop().session.events);
  return (
    <>
      {!answer.complete && (
        <p>
          <strong>This is only the first part.</strong> There is too much to work out ahead, so the real figures are
          larger.
        </p>
      )}
      {facts.length > 0 ? <Facts of={facts} /> : answer.complete && <p>No order changes, and no money moves.</p>}
      {answer.random && <p class="about">Chance has a part. This is one way that it could go, and not the real one.</p>}
    </>
  );
}
