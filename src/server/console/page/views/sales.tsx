import type { View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { createQuota } from '../actions/quotas.js';
import { createCampaign, createSale } from '../actions/sales.js';
import { Page, Panel } from '../components/layout.js';
import { Choice, List, TextFilter } from '../components/list.js';
import type { Column } from '../components/table.js';
import { Badge, Link, Meter, Money } from '../components/values.js';
import { usePlace, useShop } from '../context.js';
import { inWords, number } from '../format.js';
import { SALE_STATES, saleState } from '../states.js';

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

export function SaleList({ prefix, state }: { prefix?: string; state?: string }) {
  const { nowMs } = useShop().status;
  return (
    <List<View<'sale'>>
      name="sales"
      filters={[prefix, state]}
      read={(reader) => (paging) => reader.list('sales', { prefix, ...paging })}
      keep={state ? (sale) => saleState(sale, nowMs) === state : undefined}
      keyOf={({ saleId }) => saleId}
      empty={prefix || state ? 'No sale matches.' : 'This shop has no sales yet.'}
      columns={[
        ['Sale', ({ saleId }) => <Link to="sale" id={saleId} />],
        ['State', (sale) => <Badge>{saleState(sale, nowMs)}</Badge>],
        ...stockColumns,
        ['Revenue', ({ revenue, currency }) => <Money amount={revenue} asset={currency} />, 'number'],
      ]}
    />
  );
}

export function SalesView() {
  const { prefix, state } = usePlace().query;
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
            <TextFilter label="Id starts with" name="prefix" list="sales" />
            <Choice label="State" name="state" list="sales" options={stateOptions(SALE_STATES)} />
          </>
        }
      >
        <SaleList prefix={prefix?.trim()} state={state} />
      </Panel>
    </Page>
  );
}
