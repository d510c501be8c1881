import type { QueryInput, View } from '../../../../contract/reads.js';
import type { Shown } from '../../answers.js';
import { Page, Panel } from '../components/layout.js';
import { List } from '../components/list.js';
import type { Column } from '../components/table.js';
import { Badge, Link, Money, Several, Time } from '../components/values.js';
import { useShop } from '../context.js';
import { number } from '../format.js';
import { bySale, orderState, type Units, unitsThatAre } from '../states.js';

type Order = Shown<'order'>;

/** What it has, or had before it was refunded. */
const linesOf = ({ state, account }: Order) => (state === 'refunded' ? account.refundedLines : account.lines);

const userColumn: Column<Order> = ['User', (order) => <Link to="user" id={order.userId} />];

export function Fulfilment({ of: { state, lines } }: { of: Order }) {
  if (state !== 'confirmed' || unitsThatAre(true, lines).length === 0) return null;
  return <Badge>{unitsThatAre(false, lines).length > 0 ? 'partly fulfilled' : 'fulfilled'}</Badge>;
}

/** A transfer splits an order, and both parts keep its charge. */
export const PaymentView = ({ id }: { id: string }) => (
  <Page kind="Payment" title={id}>
    <Panel title="The orders that it paid">
      <OrderList name="orders" paymentRef={id} empty="None. A charge that paid no order is to be released." />
    </Panel>
  </Page>
);

interface OrderListProps {
  name: string;
  /** Whose orders they are: a user's, a sale's or a charge's. */
  userId?: string;
  sale?: View<'sale'>;
  paymentRef?: string;
  state?: string;
  empty: string;
}

export function OrderList({ name, userId, sale, paymentRef, state, empty }: OrderListProps) {
  const { nowMs } = useShop().status;
  const query = { userId, saleId: sale?.saleId, paymentRef, state } as QueryInput<'orders'>;
  const ofSale: Column<Order>[] = [
    [
      'Units',
      (order) => number(bySale(linesOf(order)).find(({ saleId }) => saleId === sale!.saleId)?.quantity ?? 0),
      'number',
    ],
  ];
  return (
    <List<Order>
      name={name}
      filters={[state]}
      read={(reader) => (paging) => reader.list('orders', { ...query, ...paging })}
      keyOf={({ orderId }) => orderId}
      empty={empty}
      columns={[
        ['Order', ({ orderId }) => <Link to="order" id={orderId} />],
        ['State', (order) => [<Badge>{orderState(order, nowMs, sale)}</Badge>, ' ', <Fulfilment of={order} />]],
        ...(userId ? [] : [userColumn]),
        ...(sale ? ofSale : [['For', (order) => <Lines of={{ lines: linesOf(order) }} />] satisfies Column<Order>]),
        [
          'Total',
          ({ state, account: { total, refunded }, currency }) => (
            <>
              <Money amount={total} asset={currency} />
              {state === 'confirmed' && refunded > 0 && (
                <div class="about">
                  <Money amount={refunded} asset={currency} /> refunded
                </div>
              )}
            </>
          ),
          'number',
        ],
        ['Placed', ({ createdAt }) => <Time at={createdAt} />, 'time'],
      ]}
    />
  );
}

const LINES_SHOWN = 3;

export function Lines({ of }: { of: { lines: Units[] } }) {
  const lines = bySale(of.lines);
  const shown = lines.slice(0, LINES_SHOWN).map(({ saleId, quantity }) => (
    <>
      {number(quantity)} × <Link to="sale" id={saleId} />
    </>
  ));
  return <Several>{lines.length > LINES_SHOWN ? [...shown, `and ${lines.length - LINES_SHOWN} more`] : shown}</Several>;
}
