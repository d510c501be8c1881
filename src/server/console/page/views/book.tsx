import type { View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { placeOffer } from '../actions/market.js';
import { Facts, Loaded, Page, Panel } from '../components/layout.js';
import { Paged } from '../components/list.js';
import { Table } from '../components/table.js';
import { Link, Meter, Money, Several } from '../components/values.js';
import { usePlace, useRead, useShop } from '../context.js';
import { number } from '../format.js';
import { PAGE_ROWS } from '../paging.js';

function OtherBooks({ assetId, currency }: View<'books'>) {
  const { funds } = useShop();
  const { data } = useRead([], (reader) => reader.list('books', { assetId }));
  const others = data?.items.filter((book) => book.currency !== currency) ?? [];
  return (
    <p class="faint">
      Paid in <bdi class="id">{currency ?? funds.unit}</bdi>.{others.length > 0 && ' It also trades in '}
      <Several>
        {others.map((book) => (
          <Link to="book" id={assetId} params={{ currency: book.currency }}>
            {book.currency ?? funds.unit}
          </Link>
        ))}
      </Several>
    </p>
  );
}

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
    <Page kind="Book" title={assetId} actions={<Act on={placeOffer({ assetId, currency })} />}>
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
      <OtherBooks assetId={assetId} currency={currency} />
      <div class="halves">
        {side('bids', 'Bids', 'good')}
        {side('asks', 'Asks', 'bad')}
      </div>
    </Page>
  );
}
