import type { AccountLine, Shown } from '../../answers.js';
import { Act } from '../actions/actions.js';
import {
  amendOrder,
  cancelOrder,
  confirmOrder,
  extendHold,
  fulfil,
  noteOnOrder,
  refund,
  transferOrder,
} from '../actions/orders.js';
import { Columns, Facts, Panel, ThingPage } from '../components/layout.js';
import { Table } from '../components/table.js';
import { Badge, Codes, Link, Money, Text, Time } from '../components/values.js';
import { useRead, useShop } from '../context.js';
import { inWords, number } from '../format.js';
import { orderState } from '../states.js';
import { History } from './history.js';
import { Metadata } from './metadata.js';
import { Fulfilment } from './orders.js';

type Order = Shown<'order'>;

export function OrderView({ id }: { id: string }) {
  const { status } = useShop();
  const polled = useRead([], async (reader) => {
    const order = await reader.lookUp('order', id);
    const awaited = order?.state === 'waiting' ? await reader.lookUp('sale', order.lines[0]!.saleId) : null;
    return order && { order, awaited };
  });
  const state = polled.data && orderState(polled.data.order, status.nowMs, polled.data.awaited);
  const lapsed = state === 'expired' && !!polled.data?.order.expiresAt;
  return (
    <ThingPage
      kind="Order"
      of={polled}
      badge={({ order }) => [<Badge>{state!}</Badge>, <Fulfilment of={order} />]}
      actions={({ order }) => (
        <>
          {/* Expiring a hold changes its version, so it can be revived only after that. */}
          <Act on={(state === 'held' || (lapsed && order.state === 'expired')) && confirmOrder(order)} />
          <Act on={state === 'held' && extendHold(order)} />
          <Act on={state === 'held' && amendOrder(order)} />
          <Act on={(state === 'held' || state === 'waiting') && cancelOrder(order)} />
          <Act on={state === 'confirmed' && fulfil(order)} />
          <Act on={state === 'confirmed' && fulfil(order, true)} />
          <Act on={state === 'confirmed' && transferOrder(order)} />
          <Act on={state === 'confirmed' && refund(order)} />
        </>
      )}
    >
      {({ order }) => (
        <Columns
          side={
            <>
              <Details order={order} expired={lapsed} />
              <Metadata of={order.metadata} note={noteOnOrder(order)} />
            </>
          }
        >
          <LineTable title="Lines" lines={order.account.lines} currency={order.currency} />
          <LineTable title="Refunded" lines={order.account.refundedLines} currency={order.currency} />
          <Timeline title="Timeline" order={order} userId={order.userId} />
          {order.payerId && (
            <Timeline title="Timeline of its payer" name="payer" order={order} userId={order.payerId} />
          )}
        </Columns>
      )}
    </ThingPage>
  );
}

/** The journal is read by user, and whoever is given an order has none of its earlier events. */
function Timeline({ title, order, ...whose }: { title: string; order: Order; userId: string; name?: string }) {
  return (
    <Panel title={title}>
      <History
        {...whose}
        since={order.createdAt}
        keep={(event) => 'order' in event && [event.order.orderId, event.order.fromOrderId].includes(order.orderId)}
      />
    </Panel>
  );
}

function LineTable({ title, lines, currency }: { title: string; lines: AccountLine[]; currency?: string }) {
  if (lines.length === 0) return null;
  return (
    <Panel title={title}>
      <Table
        rows={lines.map((line, i) => ({ ...line, key: String(i) }))}
        keyOf={({ key }) => key}
        columns={[
          [
            'Sale',
            ({ saleId, seats, fulfilled, fulfilledSeats }) => (
              <>
                <Link to="sale" id={saleId} />
                {seats && (
                  <div class="faint">
                    Seats <Text>{seats.join(', ')}</Text>
                  </div>
                )}
                {fulfilled > 0 && (
                  <div class="faint">
                    Fulfilled <Text>{fulfilledSeats?.join(', ') ?? number(fulfilled)}</Text>
                  </div>
                )}
              </>
            ),
          ],
          ['Units', ({ quantity }) => number(quantity), 'number'],
          ['Price', ({ price }) => <Money amount={price} asset={currency} />, 'number'],
          ['Amount', ({ amount }) => <Money amount={amount} asset={currency} />, 'number'],
        ]}
      />
    </Panel>
  );
}

function Details({ order, expired }: { order: Order; expired: boolean }) {
  const { payerId, promotionId, fromOrderId, expiresAt, restocked, reason, codes, payment, position, account } = order;
  const hasRefunds = account.refundedLines.length > 0;
  // The wallet's part and the restocking are only those of the units that were left after any partial refunds.
  const isWhole = !order.refundedLines;
  const money = (amount: number) => <Money amount={amount} asset={order.currency} />;
  return (
    <Panel title="Details">
      <Facts
        of={[
          ['User', <Link to="user" id={order.userId} />],
          ['Paid by', payerId && <Link to="user" id={payerId} />],
          ['Total', money(account.total)],
          ['From the wallet', isWhole && money(order.walletTotal)],
          ['Payment', payment && [<Link to="payment" id={payment.ref} />, ' for ', money(payment.amount)]],
          ['Place in the list', position && number(position)],
          ['Refunded', hasRefunds && money(account.refunded)],
          ['Remaining', hasRefunds && money(account.remaining)],
          ['Restocked', isWhole && restocked !== undefined && (restocked ? 'Yes' : 'No')],
          ['Ended because', reason && inWords(reason)],
          ['Promotion', promotionId && <Link to="promotion" id={promotionId} />],
          ['Split from', fromOrderId && <Link to="order" id={fromOrderId} />],
          ['Codes', codes && <Codes codes={codes} />],
          ['Placed', <Time at={order.createdAt} />],
          ['Changed', order.updatedAt !== order.createdAt && <Time at={order.updatedAt} />],
          [expired ? 'Expired' : 'Expires', expiresAt && <Time at={expiresAt} relative />],
        ]}
      />
    </Panel>
  );
}
