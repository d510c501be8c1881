import { useEffect, useState } from 'preact/hooks';
import type { Page as Found } from '../../../../contract/reads.js';
import type { FailedJob, FoundSeat, FoundVoucher } from '../../answers.js';
import type { Reader } from '../api.js';
import { Empty, Loaded, Page, Panel } from '../components/layout.js';
import { Table } from '../components/table.js';
import { Link, Several, Text } from '../components/values.js';
import { usePlace, useRead, useShop } from '../context.js';
import { counted, inWords } from '../format.js';
import { fillPage, PAGE_ROWS } from '../paging.js';
import type { Params, ViewName } from '../urls.js';
import { SaleList } from './sales.js';
import { findUser } from './user.js';

interface Match {
  view: ViewName;
  id: string;
  about: string;
  /** What was found, if not the thing that it leads to. */
  kind?: 'Seat' | 'Voucher';
  params?: Params;
}

async function matchesOf(reader: Reader, id: string, withVouchers: boolean): Promise<Match[]> {
  const [user, order, sale, offer, quota, campaign, promotion, asset, books, result, jobs, paid, seats, voucher] =
    await Promise.all([
      findUser(reader, id),
      reader.lookUp('order', id),
      reader.lookUp('sale', id),
      reader.lookUp('offer', id),
      reader.lookUp('quota', id),
      reader.lookUp('campaign', id),
      reader.lookUp('promotion', id),
      reader.lookUp('asset', id),
      reader.list('books', { assetId: id }),
      reader.lookUp('result', id),
      reader.get<Found<FailedJob>>('failed-jobs', { id, limit: 1 }),
      reader.list('orders', { paymentRef: id, limit: 1 }),
      fillPage<FoundSeat>((paging) => reader.get('seats-named', { id, ...paging }), undefined),
      withVouchers && reader.ask<{ found?: FoundVoucher }>('voucher', { code: id }).then(({ found }) => found),
    ]);
  // An order or offer usually has the id of the command that placed it, and its page says more.
  const placedIt =
    result?.status === 'accepted' && { 'place-order': order, 'place-offer': offer }[result.type as string];
  const [job] = jobs.items;
  const found: [ViewName, about: string | false | null | undefined, Params?][] = [
    ['user', user && (user.user?.name ?? '')],
    ['order', order && `Of ${order.userId}`],
    ['payment', paid.items[0] && `For the order ${paid.items[0].orderId}`],
    ['sale', sale && ''],
    ['offer', offer && `Of ${offer.userId}, to ${offer.side} ${offer.assetId}`],
    ['quota', quota && ''],
    ['campaign', campaign && ''],
    ['promotion', promotion && ''],
    ['book', asset && books.items.length === 0 && ''],
    ...books.items.map(({ currency }): (typeof found)[number] => [
      'book',
      `Paid in ${currency ?? 'funds'}`,
      { currency },
    ]),
    ['job', job && `${job.name}: ${job.malformed ? 'malformed' : 'failed'}`],
    ['command', result && !placedIt && `${result.type}: ${result.status === 'rejected' ? result.reason : 'accepted'}`],
  ];
  return [
    ...found.flatMap(([view, about, params]) => (typeof about === 'string' ? { view, id, about, params } : [])),
    ...(voucher ? [ofVoucher(voucher)] : []),
    ...seats.items.map(ofSeat),
  ];
}

const ofVoucher = ({ promotionId, uses }: FoundVoucher): Match => ({
  kind: 'Voucher',
  view: 'promotion',
  id: promotionId,
  about: `A voucher of this promotion, with ${counted(uses, 'use')}`,
});

const ofSeat = ({ quotaId, seat, state, orderId }: FoundSeat): Match => ({
  kind: 'Seat',
  view: orderId ? 'order' : 'quota',
  id: orderId ?? quotaId,
  about: `${seat} of ${quotaId} is ${state}${orderId ? ', in this order' : ''}`,
});

/** Those without a wallet are in no index, so going over all the users of a large shop waits until it is asked for. */
function UsersStartingWith({ prefix }: { prefix: string }) {
  const [isThorough, setThorough] = useState(false);
  const polled = useRead(
    [isThorough],
    async (reader) => {
      const { items } = await reader.list('users', { prefix, limit: PAGE_ROWS });
      const ids = new Set(items.map(({ userId }) => userId));
      let cursor: string | null = null;
      do {
        const page: Found<string> = await reader.get('buyers', { id: prefix, cursor });
        for (const userId of page.items) ids.add(userId);
        ({ cursor } = page);
      } while (cursor && isThorough && ids.size < PAGE_ROWS);
      return { ids: [...ids].sort().slice(0, PAGE_ROWS), isAll: !cursor };
    },
    Infinity,
  );
  return (
    <Panel title="Users whose ids start with it">
      <Loaded of={polled}>
        {({ ids, isAll }) => (
          <>
            <Several>
              {ids.map((userId) => (
                <Link to="user" id={userId} />
              ))}
            </Several>
            {ids.length === PAGE_ROWS ? (
              <Empty>There may be more. Type more of the id.</Empty>
            ) : isAll ? (
              ids.length === 0 && <Empty>None.</Empty>
            ) : (
              <Empty>
                There may be more among the buyers who have no wallet.{' '}
                <button onClick={() => setThorough(true)}>Look through them all</button>
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

export function SearchView({ id }: { id: string }) {
  const { urlOf, session } = useShop();
  const { go } = usePlace();
  const trimmed = id.trim();
  // Spaces around an id mostly come from pasting, but an id may have them. It cannot have a tab.
  const spellings = [...new Set([trimmed, id.replace(/^\p{Cc}+|\p{Cc}+$/gu, '')])].filter(Boolean);
  const polled = useRead(
    [],
    async (reader) =>
      (
        await Promise.all(
          spellings.map((spelling) =>
            matchesOf(reader, spelling, spelling === trimmed && session.scopes.includes('manage')),
          ),
        )
      ).flat(),
    Infinity,
  );
  // The page that a seat or a voucher leads to would not say why.
  const only = polled.data?.length === 1 && !polled.data[0]!.kind ? polled.data[0] : undefined;
  useEffect(() => only && go(urlOf(only.view, { id: only.id, ...only.params }), true), [only]);

  return (
    <Page title="Search">
      <Loaded of={only ? {} : polled}>
        {(matches) => (
          <>
            {matches.length === 0 ? (
              <Empty>
                Nothing in this shop has the id “<Text>{trimmed}</Text>”. Ids are matched whole, with their case. A
                command that is still queued has no result yet.
              </Empty>
            ) : (
              <Panel title="With this id">
                <Table
                  rows={matches}
                  keyOf={(match) => JSON.stringify(match)}
                  columns={[
                    ['Id', (match) => <Link to={match.view} id={match.id} params={match.params} />],
                    ['Kind', ({ kind, view }) => kind ?? inWords(view)],
                    ['About', ({ about }) => <Text>{about}</Text>],
                  ]}
                />
              </Panel>
            )}
            {trimmed && <UsersStartingWith prefix={trimmed} />}
            {matches.length === 0 && trimmed && (
              <Panel title="Sales whose ids contain it">
                <SaleList contains={trimmed} />
              </Panel>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
