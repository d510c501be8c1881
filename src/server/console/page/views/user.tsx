import type { ComponentChildren } from 'preact';
import type { Page as Found, View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { cancelListing, giveItem, grantItem, listItem, revokeItem } from '../actions/market.js';
import { createUser, deposit, freeze, rename, transfer, withdraw } from '../actions/users.js';
import type { Reader } from '../api.js';
import { Columns, Empty, Facts, Page, Panel, ThingPage } from '../components/layout.js';
import { Choice, List, TextFilter } from '../components/list.js';
import type { Column } from '../components/table.js';
import { Badge, Link, Money, Text } from '../components/values.js';
import { usePlace, useRead } from '../context.js';
import { number } from '../format.js';
import { fillPage } from '../paging.js';
import type { Params } from '../urls.js';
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

export function UsersView() {
  const prefix = usePlace().query.prefix?.trim();
  return (
    <Page title="Users" actions={<Act on={createUser} primary />}>
      <Panel title="With a wallet" tools={<TextFilter label="Id starts with" name="prefix" list="users" />}>
        <List<View<'users'>>
          name="users"
          filters={[prefix]}
          read={(reader) => (paging) => reader.list('users', { prefix, ...paging })}
          keyOf={({ userId }) => userId}
          empty="None. The search above also finds buyers who only pay elsewhere."
          columns={[
            ['User', ({ userId, frozen }) => [<Link to="user" id={userId} />, ' ', frozen && <Badge>frozen</Badge>]],
            ['Name', ({ name }) => name && <Text>{name}</Text>],
            ['Funds', ({ funds }) => <Money amount={funds} />, 'number'],
            ['Set aside', ({ heldFunds }) => <Money amount={heldFunds} />, 'number'],
          ]}
        />
      </Panel>
    </Page>
  );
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
      actions={({ user }) =>
        user && [deposit, withdraw, transfer, rename, freeze].map((make) => <Act on={make(user)} />)
      }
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
            <Columns side={<Belongings user={user} />}>{activity}</Columns>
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

type Owned = 'holdings' | 'items' | 'listings' | 'offers';

function Belongings({ user }: { user: View<'user'> }) {
  const { userId } = user;
  function panel<R extends Owned>(
    title: string,
    name: R,
    keyOf: (row: View<R>) => string,
    columns: Column<View<R>>[],
    tools?: ComponentChildren,
  ) {
    const read = (reader: Reader) => (paging: Params) => reader.get<Found<View<R>>>(name, { userId, ...paging });
    return (
      <Panel title={title} tools={tools}>
        <List name={name} read={read} keyOf={keyOf} columns={columns} empty="None." />
      </Panel>
    );
  }
  return (
    <>
      {panel('Assets', 'holdings', ({ assetId }) => assetId, [
        ['Asset', ({ assetId }) => <Text>{assetId}</Text>],
        ['Can spend', ({ amount }) => number(amount), 'number'],
      ])}
      {panel(
        'Items',
        'items',
        (itemId) => itemId,
        [
          ['Item', (itemId) => <Text>{itemId}</Text>],
          [
            'Actions',
            (itemId) => [listItem, giveItem, revokeItem].map((make) => <Act on={make(user, itemId)} />),
            'buttons',
          ],
        ],
        <Act on={grantItem(user)} />,
      )}
      {panel('Listings', 'listings', ({ itemId }) => itemId, [
        ['Item', ({ itemId }) => <Text>{itemId}</Text>],
        ['Price', ({ price, currency }) => <Money amount={price} asset={currency} />, 'number'],
        ['Actions', (listing) => <Act on={cancelListing(listing)} />, 'buttons'],
      ])}
      {panel('Open offers', 'offers', ({ offerId }) => offerId, [
        ['Offer', ({ offerId }) => <Link to="offer" id={offerId} />],
        ['To', ({ side, remaining, assetId }) => [`${side} `, <Money amount={remaining} asset={assetId} />]],
        ['Price', ({ price, currency }) => <Money amount={price} asset={currency} />, 'number'],
      ])}
    </>
  );
}
