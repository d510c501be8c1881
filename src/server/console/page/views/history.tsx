import type { ShopEvent } from '../../../../contract/events.js';
import type { Reader } from '../api.js';
import { List } from '../components/list.js';
import { factsOf } from '../components/record.js';
import { Link, Money, Several, Text, Time } from '../components/values.js';
import { useShop } from '../context.js';
import { inWords, number } from '../format.js';
import type { ReadPage } from '../paging.js';
import { Lines } from './orders.js';

export const changesTo = (userId: string, event: ShopEvent) =>
  ('wallets' in event && event.wallets?.filter((wallet) => wallet.userId === userId)) || [];

/** The journal's pages always have a cursor. This ends them at an empty one, or once they are older than `since`. */
function eventsOf(reader: Reader, userId: string, since = ''): ReadPage<ShopEvent> {
  return async (paging) => {
    const { items, cursor } = await reader.list('events', { userId, newestFirst: true, ...paging });
    const isLast = items.length === 0 || items.at(-1)!.at < since;
    return { items, cursor: isLast ? null : cursor };
  };
}

interface HistoryProps {
  name?: string;
  userId: string;
  since?: string;
  keep?: (event: ShopEvent) => boolean;
}

/** A user's events, newest first, with what each did to their wallet. */
export function History({ name = 'history', userId, since, keep }: HistoryProps) {
  return (
    <List<ShopEvent>
      name={name}
      filters={[userId, !!keep]}
      read={(reader) => eventsOf(reader, userId, since)}
      keep={keep}
      keyOf={({ cursor }) => cursor}
      empty="The journal holds no such events."
      columns={[
        [
          'Event',
          (event) => (
            <>
              {/* The result of a trade's command is the sum of all its trades, with whomever. */}
              {event.type === 'offer.traded' ? (
                inWords(event.type)
              ) : (
                <Link to="command" id={event.commandId}>
                  {inWords(event.type)}
                </Link>
              )}{' '}
              {event.caller && <span class="faint">by the key {event.caller}</span>}
              <div class="about">
                <About event={event} userId={userId} />
              </div>
            </>
          ),
        ],
        [
          'Change',
          (event) =>
            changesTo(userId, event).map(({ change, assetId }) => (
              <div class={change > 0 ? 'toned good' : undefined}>
                <Money amount={change} asset={assetId} signed />
              </div>
            )),
          'number',
        ],
        [
          'Balance',
          (event) =>
            changesTo(userId, event).map(({ balance, assetId }) => (
              <div>
                <Money amount={balance} asset={assetId} />
              </div>
            )),
          'number',
        ],
        ['When', ({ at }) => <Time at={at} />, 'time'],
      ]}
    />
  );
}

/** What every event has. The rest of a plug-in's are its facts. */
const FRAMING = ['cursor', 'type', 'at', 'commandId', 'caller', 'traceparent', 'metadata'];

/** What an event was about, and with whom. */
function About({ event, userId }: { event: ShopEvent; userId: string }) {
  if (!useShop().session.events.includes(event.type)) {
    const facts = factsOf(event, [...FRAMING, 'userId' in event && event.userId === userId && 'userId']);
    return <Several>{facts.map(([name, value]) => [name, ' ', value])}</Several>;
  }
  const party = (word: string, id: string) =>
    id !== userId && (
      <>
        {word} <Link to="user" id={id} />
      </>
    );
  const parts = [
    'order' in event && <Link to="order" id={event.order.orderId} />,
    'refunded' in event &&
      event.refunded !== undefined && [<Money amount={event.refunded} asset={event.order.currency} />, ' refunded'],
    'payment' in event &&
      !!event.payment?.amount && [
        <Money amount={event.payment.amount} />,
        ' to pay back on ',
        <Text>{event.payment.ref}</Text>,
      ],
    // A fulfilment has the lines that it was about.
    'order' in event && [
      event.type === 'order.reduced' && 'leaves ',
      <Lines of={'lines' in event ? event : event.order} />,
    ],
    'order' in event && party('to', event.order.userId),
    'offer' in event && (
      <Link
        to="offer"
        id={'takerOfferId' in event && event.offer.userId !== userId ? event.takerOfferId : event.offer.offerId}
      />
    ),
    event.type === 'offer.traded' && (
      <>
        <Money amount={event.quantity} asset={event.assetId} /> at <Money amount={event.price} asset={event.currency} />
      </>
    ),
    'itemId' in event && <Text>{event.itemId}</Text>,
    'itemId' in event && 'price' in event && <Money amount={event.price} asset={event.currency} />,
    'fromId' in event && party('from', event.fromId),
    'toId' in event && party('to', event.toId),
    'sellerId' in event && party('from', event.sellerId),
    'buyerId' in event && party('to', event.buyerId),
    'fee' in event &&
      !!event.fee && [
        'fee ',
        <Money amount={event.fee} asset={event.currency} />,
        ', paid by ',
        <Link to="user" id={event.sellerId} />,
      ],
    'frozen' in event && (event.frozen ? 'frozen' : 'unfrozen'),
    'basisPoints' in event && `${number(event.basisPoints)} basis points`,
    'reason' in event && event.reason && inWords(event.reason).toLowerCase(),
  ];
  return <Several>{parts.filter(Boolean)}</Several>;
}
