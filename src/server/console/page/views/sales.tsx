import type { View } from '../../../../contract/reads.js';
import { SALE_STATES, type Shown } from '../../answers.js';
import { Act } from '../actions/actions.js';
import { createQuota } from '../actions/quotas.js';
import { createCampaign, createSale, editCampaign } from '../actions/sales.js';
import { Facts, Page, Panel, ThingPage } from '../components/layout.js';
import { Choice, List, TextFilter } from '../components/list.js';
import type { Column } from '../components/table.js';
import { Badge, Link, Meter, Money } from '../components/values.js';
import { usePlace, useRead } from '../context.js';
import { counted, inWords, number } from '../format.js';

export type Stocked = Pick<View<'sale'>, 'stock' | 'sold' | 'held' | 'available'>;

export const stockColumns: Column<Stocked>[] = [
  ['Stock', ({ stock, sold, held }) => <Meter whole={stock} parts={{ good: sold, warn: held }} />, 'bar'],
  ['Sold', ({ sold }) => number(sold), 'number', 'good'],
  ['Held', ({ held }) => number(held), 'number', 'warn'],
  ['Available', ({ available }) => number(available), 'number'],
];

export const stateOptions = (states: readonly string[]): [string, string][] => [
  ['', 'Any state'],
  ...states.map((state): [string, string] => [state, inWords(state)]),
];

export const saleColumns: Column<Shown<'sale'>>[] = [
  ['Sale', ({ saleId }) => <Link to="sale" id={saleId} />],
  ['State', ({ state }) => <Badge>{state}</Badge>],
  ...stockColumns,
  ['Revenue', ({ revenue, currency }) => <Money amount={revenue} asset={currency} />, 'number'],
];

export function SaleList(filters: Partial<Record<'contains' | 'state' | 'quotaId' | 'campaignId', string>>) {
  const { contains, state, quotaId, campaignId } = filters;
  return (
    <List<Shown<'sale'>>
      name="sales"
      filters={[contains, state, quotaId, campaignId]}
      // A search goes over every sale.
      everyMs={contains || state ? 5_000 : undefined}
      read={(reader) => (paging) => reader.list('sales', { ...filters, ...paging })}
      keyOf={({ saleId }) => saleId}
      empty={contains || state ? 'No sale matches.' : 'There are no sales yet.'}
      columns={saleColumns}
    />
  );
}

export function SalesView() {
  const { contains, state } = usePlace().query;
  return (
    <Page
      title="Sales"
      actions={
        <>
          <Act on={createCampaign} />
          <Act on={createQuota} />
          <Act on={createSale} primary />
        </>
      }
    >
      <Panel
        title="By id"
        tools={
          <>
            <TextFilter label="Id contains" name="contains" list="sales" />
            <Choice label="State" name="state" list="sales" options={stateOptions(SALE_STATES)} />
          </>
        }
      >
        <SaleList contains={contains?.trim()} state={state} />
      </Panel>
      <div class="halves">
        <Panel title="Quotas">
          <List<View<'quota'>>
            name="quotas"
            read={(reader) => (paging) => reader.list('quotas', paging)}
            keyOf={({ quotaId }) => quotaId}
            empty="None."
            columns={[['Quota', ({ quotaId }) => <Link to="quota" id={quotaId} />], ...stockColumns]}
          />
        </Panel>
        <Panel title="Campaigns">
          <List<View<'campaign'>>
            name="campaigns"
            read={(reader) => (paging) => reader.list('campaigns', paging)}
            keyOf={({ campaignId }) => campaignId}
            empty="None."
            columns={[
              ['Campaign', ({ campaignId }) => <Link to="campaign" id={campaignId} />],
              ['Units per user', ({ perUserLimit }) => number(perUserLimit), 'number'],
            ]}
          />
        </Panel>
      </div>
    </Page>
  );
}

export function CampaignView({ id }: { id: string }) {
  const polled = useRead([], (reader) => reader.lookUp('campaign', id));
  return (
    <ThingPage kind="Campaign" of={polled} actions={(campaign) => <Act on={editCampaign(campaign)} />}>
      {({ perUserLimit }) => (
        <>
          <Facts figures of={[['Per user, over all its sales', counted(perUserLimit, 'unit')]]} />
          <Panel title="Its sales">
            <SaleList campaignId={id} />
          </Panel>
        </>
      )}
    </ThingPage>
  );
}
