import type { View } from '../../../../contract/reads.js';
import { Facts, Loaded, Page, Panel } from '../components/layout.js';
import { Paged } from '../components/list.js';
import { Table } from '../components/table.js';
import { Meter, Money } from '../components/values.js';
import { usePlace, useRead } from '../context.js';
import { number } from '../format.js';
import { PAGE_ROWS } from '../paging.js';

export function BookView({ id: assetId }: { id: string }) {
  const { currency } = usePlace().query;
  const best = useRead([], (reader) => reader.list('book', { assetId, currency, limit: PAGE_ROWS }));
  const money = (amount?: number) => (amount === undefined ? '–' : <Money amount={amount} asset={currency} />);

  const side = (name: 'bids' | 'asks', title: string, tone: 'good' | 'bad') => (
    <Panel title={title}>
      <Paged<View<'book'>>
        name={name}
        read={(reader) => async (paging) => {
          const { [name]: items, cursor } = await reader.list('book', { assetId, currency, ...paging });
          return { items, cursor };
        }}
        // The cursor runs on until both sides end. As a search, the shorter side gets there in long strides.
        keep={() => true}
        empty="None."
      >
        {(levels) => {
          const most = Math.max(...levels.map(({ quantity }) => quantity));
          return (
            <Table
              rows={levels}
              keyOf={({ price }) => String(price)}
              columns={[
                ['Price', ({ price }) => money(price)],
                ['Depth', ({ quantity }) => <Meter whole={most} parts={{ [tone]: quantity }} />, 'bar'],
                ['Units', ({ quantity }) => number(quantity), 'number'],
              ]}
            />
          );
        }}
      </Paged>
    </Panel>
  );

  return (
    <Page kind="Book" title={assetId}>
      <Loaded of={best}>
        {({ bids: [bid], asks: [ask] }) => (
          <Facts
            figures
            of={[
              ['Best bid', money(bid?.price)],
              ['Best ask', money(ask?.price)],
              ['Spread', money(bid && ask && ask.price - bid.price)],
            ]}
          />
        )}
      </Loaded>
      <div class="halves">
        {side('bids', 'Bids', 'good')}
        {side('asks', 'Asks', 'bad')}
      </div>
    </Page>
  );
}
