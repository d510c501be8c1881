import type { View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { cancelOrder, confirmOrder, refund } from '../actions/orders.js';
import { Columns, Facts, Panel, ThingPage } from '../components/layout.js';
import { Metadata } from '../components/record.js';
import { Table } from '../components/table.js';
import { Badge, Codes, Link, Money, Text, Time } from '../components/values.js';
import { useRead, useShop } from '../context.js';
import { inWords, number } from '../format.js';
import { orderState } from '../states.js';
import { History } from './history.js';

type Order = View<'order'>;

export function OrderView({ id }: { id: string }) {
  const { status, funds } = useShop();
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
      badge={() => <Badge>{state!}</Badge>}
      actions={({ order }) => (
        <>
          <Act on={(state === 'held' || lapsed) && confirmOrder(order, lapsed)} />
          <Act on={(state === 'held' || state === 'waiting') && cancelOrder(order)} />
          <Act on={state === 'confirmed' && refund(order, funds)} />
        </>
      )}
    >
      {({ order }) => (
        <Columns
          side={
            <>
              <Details order={order} expired={lapsed} />
              <Metadata of={order.metadata} />
            </>
          }
        >
          <LineTable title="Lines" lines={order.lines} currency={order.currency} />
          {order.refundedLines && <LineTable title="Refunded" lines={order.refundedLines} currency={order.currency} />}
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

function LineTable({ title, lines, currency }: Pick<Order, 'lines' | 'currency'> & { title: string }) {
  return (
    <Panel title={title}>
      <Table
        rows={lines.map((line, i) => ({ ...line, key: String(i) }))}
        keyOf={({ key }) => key}
        columns={[
          [
            'Sale',
            ({ saleId, seats }) => (
              <>
                <Link to="sale" id={saleId} />
                {seats && (
                  <div class="faint">
                    Seats <Text>{seats.join(', ')}</Text>
                  </div>
                )}
              </>
            ),
          ],
          ['Units', ({ quantity }) => number(quantity), 'number'],
          ['Price', ({ price }) => <Money amount={price} asset={currency} />, 'number'],
          ['Amount', ({ price, quantity }) => <Money amount={price * quantity} asset={currency} />, 'number'],
        ]}
      />
    </Panel>
  );
}

function Details({ order, expired }: { order: Order; expired: boolean }) {
  const { payerId, promotionId, fromOrderId, expiresAt, refunded, restocked, reason, codes } = order;
  const money = (amount: number) => <Money amount={amount} asset={order.currency} />;
  return (
    <Panel title="Details">
      <Facts
        of={[
          ['User', <Link to="user" id={order.userId} />],
          ['Paid by', payerId && <Link to="user" id={payerId} />],
          ['Total', money(order.total)],
          ['From the wallet', money(order.walletTotal)],
          ['Refunded', refunded !== undefined && money(refunded)],
          ['Restocked', restocked !== undefined && (restocked ? 'Yes' : 'No')],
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
