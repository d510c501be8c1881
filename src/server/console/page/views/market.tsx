import type { View } from '../../../../contract/reads.js';
import { Columns, Page, Panel } from '../components/layout.js';
import { List, TextFilter } from '../components/list.js';
import { Link, Money, Text, Time } from '../components/values.js';
import { usePlace, useShop } from '../context.js';
import { number } from '../format.js';

export function MarketView() {
  const itemId = usePlace().query.item?.trim();
  return (
    <Page title="Market">
      <Columns side={<Books />}>
        <Panel title="Listings, cheapest first" tools={<TextFilter label="Item id" name="item" list="listings" />}>
          <List<View<'market'>>
            name="listings"
            filters={[itemId]}
            read={(reader) => (paging) => reader.list('market', { itemId, ...paging })}
            keyOf={(listing) => `${listing.itemId}.${listing.sellerId}`}
            empty={itemId ? 'Nobody lists an item with exactly this id.' : 'Nothing is listed.'}
            columns={[
              ['Item', (listing) => <Text>{listing.itemId}</Text>],
              ['Seller', ({ sellerId }) => <Link to="user" id={sellerId} />],
              ['Expires', ({ expiresAt }) => expiresAt && <Time at={expiresAt} />],
              ['Price', ({ price }) => <Money amount={price} />, 'number'],
            ]}
          />
        </Panel>
      </Columns>
    </Page>
  );
}

function Books() {
  const { funds } = useShop();
  return (
    <>
      <Panel title="Books">
        <List<View<'books'>>
          name="books"
          read={(reader) => (paging) => reader.list('books', paging)}
          keyOf={({ assetId, currency }) => JSON.stringify([assetId, currency])}
          empty="No offer is open."
          columns={[
            ['Asset', ({ assetId, currency }) => <Link to="book" id={assetId} params={{ currency }} />],
            ['Paid in', ({ currency }) => <Text>{currency ?? funds.unit}</Text>],
          ]}
        />
      </Panel>
      <Panel title="Assets">
        <List<View<'assets'>>
          name="assets"
          read={(reader) => (paging) => reader.list('assets', paging)}
          keyOf={({ assetId }) => assetId}
          empty="None."
          columns={[
            ['Asset', ({ assetId }) => <Text>{assetId}</Text>],
            ['In existence', ({ supply }) => number(supply), 'number'],
          ]}
        />
      </Panel>
    </>
  );
}
