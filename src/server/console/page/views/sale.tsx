import type { View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { placeOrder } from '../actions/orders.js';
import { createPromotion } from '../actions/promotions.js';
import { restockQuota } from '../actions/quotas.js';
import {
  cancelSale,
  drawRaffle,
  editSale,
  noteOnSale,
  pauseSale,
  PAYMENTS,
  removeCodes,
  restock,
} from '../actions/sales.js';
import { Columns, Facts, Loaded, Panel, ThingPage } from '../components/layout.js';
import { Choice, List } from '../components/list.js';
import { Table } from '../components/table.js';
import { Badge, Link, Money, Text, Time } from '../components/values.js';
import { usePlace, useRead, useShop } from '../context.js';
import { counted } from '../format.js';
import { promotionState } from '../states.js';
import { FirstSteps, useUnorderedSales } from './first-steps.js';
import { Metadata } from './metadata.js';
import { OrderList } from './orders.js';
import { Discount, usesOf, windowFacts } from './promotion.js';
import { stockFacts } from './quota.js';
import { stateOptions, stockColumns } from './sales.js';
import { Seats } from './seats.js';

type Sale = View<'sale'>;

const ORDER_STATES: View<'order'>['state'][] = ['confirmed', 'held', 'waiting', 'cancelled', 'expired', 'refunded'];

export function SaleView({ id }: { id: string }) {
  const { state } = usePlace().query;
  const polled = useRead([], (reader) => reader.lookUp('sale', id));
  const isUnordered = useUnorderedSales().some(({ saleId }) => saleId === id);
  return (
    <ThingPage
      kind="Sale"
      of={polled}
      badge={(sale) => <Badge>{sale.state}</Badge>}
      actions={(sale) =>
        !sale.cancelledAt && (
          <>
            <Act on={pauseSale(sale)} />
            <Act on={restock(sale)} />
            <Act on={removeCodes(sale)} />
            <Act on={editSale(sale)} />
            <Act on={sale.raffle && !sale.draw && drawRaffle(sale)} primary />
            <Act on={cancelSale(sale)} />
          </>
        )
      }
    >
      {(sale) => (
        <>
          <Facts
            figures
            of={[
              ...stockFacts(sale),
              ['Waiting', sale.waiting && counted(sale.waiting, 'order')],
              ['Revenue', <Money amount={sale.revenue} asset={sale.currency} />],
              ['Under way', sale.busy && (sale.cancelledAt ? 'Ending its orders' : 'Ranking entries')],
            ]}
          />
          <Columns
            side={
              <>
                <Terms sale={sale} />
                <Promotions sale={sale} />
                <Metadata of={sale.metadata} note={!sale.cancelledAt && noteOnSale(sale)} />
              </>
            }
          >
            {isUnordered && <FirstSteps sale={sale} />}
            {sale.quotaIds && <Quotas ids={sale.quotaIds} />}
            {(sale.waiting || sale.raffle) && (
              <Panel title={sale.raffle && !sale.draw ? 'Entries' : 'Waiting list'}>
                <OrderList name="waiting" sale={sale} state="waiting" empty="Nobody is waiting." />
              </Panel>
            )}
            <Panel
              title="Orders"
              tools={
                <>
                  <Link to="door" params={{ sale: id }}>
                    Door
                  </Link>
                  <Act on={!sale.cancelledAt && placeOrder(sale)} />
                  <Choice label="State" name="state" list="orders" options={stateOptions(ORDER_STATES)} />
                </>
              }
            >
              <OrderList name="orders" sale={sale} state={state} empty={`It has no ${state ?? ''} orders.`} />
            </Panel>
          </Columns>
        </>
      )}
    </ThingPage>
  );
}

function Terms({ sale }: { sale: Sale }) {
  const { payment, perUserLimit, campaignId, draw, cancelledAt } = sale;
  const { data: campaign } = useRead(
    [campaignId],
    async (reader) => campaignId && reader.lookUp('campaign', campaignId),
  );
  const limits = [
    perUserLimit && counted(perUserLimit, 'unit'),
    campaign && `${counted(campaign.perUserLimit, 'unit')} over its campaign`,
  ].filter(Boolean);
  return (
    <Panel title="Terms">
      <Facts
        of={[
          [
            'Sells',
            sale.kind === 'codes' ? 'Codes' : sale.ownStock === false ? 'What its quotas hold' : 'Counted units',
          ],
          ['Price', payment ? <Money amount={sale.price} asset={sale.currency} /> : 'Free'],
          ['Payment', payment && PAYMENTS[payment]],
          ...windowFacts(sale),
          [
            'Per user',
            campaignId && !campaign ? <span class="loading">Loading…</span> : limits.join(', and ') || 'No limit',
          ],
          ['Campaign', campaignId && <Link to="campaign" id={campaignId} />],
          ['Voucher', sale.needsVoucher && 'Needed'],
          ['Raffle drawn', sale.raffle && (draw ? <Time at={draw.at} /> : 'Not yet')],
          ['Hash of the seed', sale.seedHash],
          ['Seed', draw && <Text>{draw.seed}</Text>],
          ['Cancelled', cancelledAt && <Time at={cancelledAt} />],
          ['Created', <Time at={sale.createdAt} />],
        ]}
      />
    </Panel>
  );
}

function Quotas({ ids }: { ids: string[] }) {
  const polled = useRead([ids], async (reader) => {
    const quotas = await Promise.all(ids.map((id) => reader.lookUp('quota', id)));
    return quotas.filter((quota) => quota !== null);
  });
  const seated = polled.data?.find(({ kind }) => kind === 'seats');
  return (
    <>
      <Panel title="Quotas">
        <Loaded of={polled}>
          {(quotas) => (
            <Table
              rows={quotas}
              keyOf={({ quotaId }) => quotaId}
              columns={[
                ['Quota', ({ quotaId }) => <Link to="quota" id={quotaId} />],
                ...stockColumns,
                ['Actions', (quota) => <Act on={restockQuota(quota)} />, 'buttons'],
              ]}
            />
          )}
        </Loaded>
      </Panel>
      {seated && <Seats quotaId={seated.quotaId} />}
    </>
  );
}

function Promotions({ sale }: { sale: Sale }) {
  const { nowMs } = useShop().status;
  return (
    <Panel title="Promotions" tools={<Act on={!sale.cancelledAt && createPromotion(sale)} />}>
      <List<View<'promotion'>>
        name="promotions"
        read={(reader) => (paging) => reader.list('promotions', { saleId: sale.saleId, ...paging })}
        keyOf={({ promotionId }) => promotionId}
        empty="None."
        columns={[
          ['Promotion', ({ promotionId }) => <Link to="promotion" id={promotionId} />],
          ['State', (promotion) => <Badge>{promotionState(promotion, nowMs)}</Badge>],
          ['Off', (promotion) => <Discount of={promotion} currency={sale.currency} />, 'number'],
          ['Uses', usesOf, 'number'],
        ]}
      />
    </Panel>
  );
}
