import { useEffect } from 'preact/hooks';
import type { Reader } from '../api.js';
import { Empty, Loaded, Page, Panel } from '../components/layout.js';
import { Table } from '../components/table.js';
import { Link, Text } from '../components/values.js';
import { usePlace, useRead, useShop } from '../context.js';
import { inWords } from '../format.js';
import type { ViewName } from '../urls.js';
import { SaleList } from './sales.js';
import { findUser } from './user.js';

interface Match {
  view: ViewName;
  id: string;
  about: string;
}

async function matchesOf(reader: Reader, id: string): Promise<Match[]> {
  const [user, order, sale, offer, quota, promotion, asset, result] = await Promise.all([
    findUser(reader, id),
    reader.lookUp('order', id),
    reader.lookUp('sale', id),
    reader.lookUp('offer', id),
    reader.lookUp('quota', id),
    reader.lookUp('promotion', id),
    reader.lookUp('asset', id),
    reader.lookUp('result', id),
  ]);
  // An order or offer usually has the id of the command that placed it, and its page says more.
  const placedIt =
    result?.status === 'accepted' && { 'place-order': order, 'place-offer': offer }[result.type as string];
  const found: [ViewName, string | false | null][] = [
    ['user', user && (user.user?.name ?? '')],
    ['order', order && `Of ${order.userId}`],
    ['sale', sale && ''],
    ['offer', offer && `Of ${offer.userId}, to ${offer.side} ${offer.assetId}`],
    ['quota', quota && ''],
    ['promotion', promotion && ''],
    ['book', asset && ''],
    ['command', result && !placedIt && `${result.type}: ${result.status === 'rejected' ? result.reason : 'accepted'}`],
  ];
  return found.flatMap(([view, about]) => (typeof about === 'string' ? { view, id, about } : []));
}

export function SearchView({ id }: { id: string }) {
  const { urlOf } = useShop();
  const { go } = usePlace();
  const trimmed = id.trim();
  // Spaces around an id mostly come from pasting, but an id may have them. It cannot have a tab.
  const spellings = [...new Set([trimmed, id.replace(/^\p{Cc}+|\p{Cc}+$/gu, '')])].filter(Boolean);
  const polled = useRead(
    [],
    async (reader) => (await Promise.all(spellings.map((spelling) => matchesOf(reader, spelling)))).flat(),
    Infinity,
  );
  const only = polled.data?.length === 1 ? polled.data[0] : undefined;
  useEffect(() => only && go(urlOf(only.view, { id: only.id }), true), [only]);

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
                  keyOf={(match) => `${match.view} ${match.id}`}
                  columns={[
                    ['Id', (match) => <Link to={match.view} id={match.id} />],
                    ['Kind', ({ view }) => inWords(view)],
                    ['About', ({ about }) => <Text>{about}</Text>],
                  ]}
                />
              </Panel>
            )}
            {matches.length === 0 && trimmed && (
              <Panel title="Sales whose ids start with it">
                <SaleList prefix={trimmed} />
              </Panel>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
