import type { View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { deposit, freeze } from '../actions/users.js';
import { Columns, Empty, Facts, Panel, ThingPage } from '../components/layout.js';
import { Choice, List } from '../components/list.js';
import { Badge, Link, Money, Text } from '../components/values.js';
import { usePlace, useRead } from '../context.js';
import { number } from '../format.js';
import type { Reader } from '../api.js';
import { fillPage } from '../paging.js';
import { changesTo, History } from './history.js';
import { OrderList } from './orders.js';

const SHOWN: [string, string][] = [
  ['', 'Everything'],
  ['funds', 'Only what moved funds'],
];

/** A buyer who pays elsewhere need not exist as a user, and is then known only by their orders. */
export async function findUser(reader: Reader, userId: string): Promise<{ user: View<'user'> | null } | null> {
  const user = await reader.lookUp('user', userId, { lists: false });
  if (user) return { user };
  const { items } = await fillPage((paging) => reader.list('orders', { userId, ...paging }), undefined, { rows: 1 });
  return items.length > 0 ? { user } : null;
}

export function UserView({ id }: { id: string }) {
  const { only } = usePlace().query;
  const polled = useRead([], (reader) => findUser(reader, id));
  const activity = (
    <>
      <Panel title="Orders">
        <OrderList name="orders" userId={id} empty="None." />
      </Panel>
      <Panel title="History" tools={<Choice label="Events shown" name="only" list="history" options={SHOWN} />}>
        <History userId={id} keep={only ? (event) => changesTo(id, event).length > 0 : undefined} />
      </Panel>
    </>
  );
  return (
    <ThingPage
      kind="User"
      of={polled}
      badge={({ user }) => user?.frozen && <Badge>frozen</Badge>}
      actions={({ user }) => (
        <>
          <Act on={user && deposit(user)} />
          <Act on={user && freeze(user)} />
        </>
      )}
    >
      {({ user }) =>
        user ? (
          <>
            <Facts
              figures
              of={[
                ['Name', user.name && <Text>{user.name}</Text>],
                ['Funds', <Money amount={user.funds} />],
                ['Set aside', <Money amount={user.heldFunds} />],
              ]}
            />
            <Columns side={<Belongings userId={id} />}>{activity}</Columns>
          </>
        ) : (
          <>
            <Empty>This buyer was never created as a user, and has no wallet or items.</Empty>
            {activity}
          </>
        )
      }
    </ThingPage>
  );
}

function Belongings({ userId }: { userId: string }) {
  return (
    <>
      <Panel title="Assets">
        <List<View<'holdings'>>
          name="assets"
          read={(reader) => (paging) => reader.list('holdings', { userId, ...paging })}
          keyOf={({ assetId }) => assetId}
          empty="None."
          columns={[
            ['Asset', ({ assetId }) => <Text>{assetId}</Text>],
            ['Can spend', ({ amount }) => number(amount), 'number'],
          ]}
        />
      </Panel>
      <Panel title="Items">
        <List<string>
          name="items"
          read={(reader) => (paging) => reader.list('items', { userId, ...paging })}
          keyOf={(itemId) => itemId}
          empty="None."
          columns={[['Item', (itemId) => <Text>{itemId}</Text>]]}
        />
      </Panel>
      <Panel title="Listings">
        <List<View<'listings'>>
          name="listings"
          read={(reader) => (paging) => reader.list('listings', { userId, ...paging })}
          keyOf={({ itemId }) => itemId}
          empty="None."
          columns={[
            ['Item', ({ itemId }) => <Text>{itemId}</Text>],
            ['Price', ({ price }) => <Money amount={price} />, 'number'],
          ]}
        />
      </Panel>
      <Panel title="Open offers">
        <List<View<'offers'>>
          name="offers"
          read={(reader) => (paging) => reader.list('offers', { userId, ...paging })}
          keyOf={({ offerId }) => offerId}
          empty="None."
          columns={[
            ['Offer', ({ offerId }) => <Link to="offer" id={offerId} />],
            [
              'To',
              ({ side, remaining, assetId }) => (
                <>
                  {side} <Money amount={remaining} asset={assetId} />
                </>
              ),
            ],
            ['Price', ({ price, currency }) => <Money amount={price} asset={currency} />, 'number'],
          ]}
        />
      </Panel>
    </>
  );
}
