import { useMemo } from 'preact/hooks';
import type { Session, Status } from '../answers.js';
import { Actions, useActions } from './actions/actions.js';
import { get, Reader } from './api.js';
import { Header, Notice, troubleOf } from './components/frame.js';
import { Empty, Page } from './components/layout.js';
import { type Shop, ShopContext, usePlace } from './context.js';
import { fundsOf } from './money.js';
import { withParams } from './urls.js';
import { usePolled } from './use-polled.js';
import { CurrentView } from './views/index.js';

/** A shop that takes longer than this to give its status counts as away. */
const STATUS_WITHIN_MS = 4_000;

export function App() {
  const { data: session, error } = usePolled([], (signal) => get<Session>('shops', {}, signal), Infinity);
  if (session) return <Console session={session} />;
  return error ? <Notice trouble={troubleOf({ error })} /> : null;
}

function Console({ session }: { session: Session }) {
  const { view, query } = usePlace();
  const name = query.shop ?? session.shops[0]!;
  const known = session.shops.includes(name);
  const { data: status, error } = usePolled([name], async (signal) =>
    known ? new Reader(name, signal).get<Status>('status', {}, STATUS_WITHIN_MS) : undefined,
  );
  const trouble = troubleOf({ data: status, error });
  const funds = useMemo(() => fundsOf(session.currency, session.decimals), [session]);
  const place = JSON.stringify([name, view, query.id, query.currency]);
  const actions = useActions(place);

  const urlOf: Shop['urlOf'] = (to, params) => withParams(to, { shop: name, ...params });
  const shop = status && { name, session, status, away: !!error, funds, urlOf, begin: actions.begin };
  return (
    <>
      <Header session={session} shop={known ? name : undefined} live={!!status} trouble={trouble} />
      <Notice trouble={trouble} />
      <main id="main" class={error && 'stale'}>
        {shop && (
          <ShopContext.Provider value={shop}>
            <CurrentView key={place} />
            <Actions {...actions} />
          </ShopContext.Provider>
        )}
        {!shop && error && (
          <Page title="Nothing to show">
            <Empty>This page fills in as soon as the shop answers.</Empty>
          </Page>
        )}
        {!known && (
          <Page kind="Unknown shop" title={name}>
            <Empty>
              This service has no such shop, or your key is not for it. Go to{' '}
              <a href={withParams('', { shop: session.shops[0] })}>{session.shops[0]}</a>.
            </Empty>
          </Page>
        )}
      </main>
    </>
  );
}
