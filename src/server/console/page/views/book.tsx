import type { View } from '../../../../contract/reads.js';
import { Facts, Loaded, Page, Panel } from '../components/layout.js';
import { List } from '../components/list.js';
import { Meter, Money } from '../components/values.js';
import { usePlace, useRead } from '../context.js';
import { number } from '../format.js';

type Level = View<'book'> & { share: number };

export function BookView({ id: assetId }: { id: string }) {
  const { currency } = usePlace().query;
  const best = useRead([], (reader) => reader.list('book', { assetId, currency, limit: 1 }));
  const money = (amount?: number) => (amount === undefined ? '–' : <Money amount={amount} asset={currency} />);

  const side = (name: 'bids' | 'asks', title: string, tone: 'good' | 'bad') => (
    <Panel title={title}>
      <List<Level>
        name={name}
        read={(reader) => async (paging) => {
          const { [name]: levels, cursor } = await reader.list('book', { assetId, currency, ...paging });
          const most = Math.max(...levels.map(({ quantity }) => quantity));
          return { items: levels.map((level) => ({ ...level, share: level.quantity / most })), cursor };
        }}
        keyOf={({ price }) => String(price)}
        empty="None."
        columns={[
          ['Price', ({ price }) => money(price)],
          ['Depth', ({ share }) => <Meter whole={1} parts={{ [tone]: share }} />, 'bar'],
          ['Units', ({ quantity }) => number(quantity), 'number'],
        ]}
      />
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
