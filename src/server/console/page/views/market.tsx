import type { View } from '../../../../contract/reads.js';
import type { Fee } from '../../answers.js';
import { Act } from '../actions/actions.js';
import { cancelListing, createAsset, purchase, setFee } from '../actions/market.js';
import { Columns, Empty, Loaded, Page, Panel } from '../components/layout.js';
import { List, TextFilter } from '../components/list.js';
import { Link, Money, Text, Time } from '../components/values.js';
import { usePlace, useRead, useShop } from '../context.js';
import { number } from '../format.js';

export function MarketView() {
  const { item, in: asset } = usePlace().query;
  const [itemId, currency] = [item?.trim(), asset?.trim()];
  return (
    <Page title="Market">
      <Columns side={<Books />}>
        <Panel
          title="Listings, cheapest first"
          tools={
            <>
              <TextFilter label="Item id" name="item" list="listings" />
              <TextFilter label="Priced in the asset" name="in" list="listings" />
            </>
          }
        >
          <List<View<'market'>>
            name="listings"
            filters={[itemId, currency]}
            read={(reader) => (paging) => reader.list('market', { itemId, currency, ...paging })}
            keyOf={(listing) => `${listing.itemId}.${listing.sellerId}`}
            empty={itemId ? 'Nobody lists an item with exactly this id.' : 'Nothing is listed in this currency.'}
            columns={[
              ['Item', (listing) => <Text>{listing.itemId}</Text>],
              ['Seller', ({ sellerId }) => <Link to="user" id={sellerId} />],
              ['Expires', ({ expiresAt }) => expiresAt && <Time at={expiresAt} />],
              ['Price', (listing) => <Money amount={listing.price} asset={listing.currency} />, 'number'],
              ['Actions', (listing) => [purchase, cancelListing].map((make) => <Act on={make(listing)} />), 'buttons'],
            ]}
          />
        </Panel>
      </Columns>
    </Page>
  );
}

function Books() {
  const { funds } = useShop();
  const fee = useRead([], (reader) => reader.get<{ found?: Fee }>('fee'));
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
      <Panel title="Assets" tools={<Act on={createAsset} />}>
        <List<View<'assets'>>
          name="assets"
          read={(reader) => (paging) => reader.list('assets', paging)}
          keyOf={({ assetId }) => assetId}
          empty="None."
          columns={[
            ['Asset', ({ assetId }) => <Link to="book" id={assetId} />],
            ['In existence', ({ supply }) => number(supply), 'number'],
          ]}
        />
      </Panel>
      <Panel title="Fee" tools={<Act on={fee.data && setFee(fee.data.found)} />}>
        <Loaded of={fee}>
          {({ found }) =>
            found ? (
              <p>
                {found.basisPoints / 100}% of each trade, collected by <Link to="user" id={found.userId} />
              </p>
            ) : (
              <Empty>None.</Empty>
            )
          }
        </Loaded>
      </Panel>
    </>
  );
}
