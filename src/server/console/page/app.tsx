import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { Session, Status } from '../answers.js';
import { Actions, useActions } from './actions/actions.js';
import { get, LOGGED_OUT, Reader } from './api.js';
import { Header, Notice, troubleOf } from './components/frame.js';
import { Empty, Page } from './components/layout.js';
import { type Shop, ShopContext, usePlace } from './context.js';
import { fundsOf } from './money.js';
import { withParams } from './urls.js';
import { usePolled } from './use-polled.js';
import { CurrentView } from './views/index.js';

/** A shop that takes longer than this to give its status counts as away. */
const STATUS_WITHIN_MS = 4_000;

/** Shops come and go. */
const SESSION_EVERY_MS = 30_000;

/** The list of shops needs no shop of its own, and may just have removed the last one. */
const NO_STATUS: Status = {
  nowMs: 0,
  queuePaused: false,
  workers: 0,
  jobs: { waiting: 0, active: 0, delayed: 0, failed: 0, malformed: 0 },
};

export function App() {
  const [loggedOut, setLoggedOut] = useState(false);
  useLayoutEffect(() => document.addEventListener(LOGGED_OUT, () => setLoggedOut(true)), []);
  return loggedOut ? <LoggedOut /> : <LoggedIn />;
}

/** Nothing that the key has read stays on the screen. */
const LoggedOut = () => (
  <>
    <Notice trouble={{ label: 'Logged out', text: 'The key is no longer valid.' }} />
    <main id="main">
      <Page title="Logged out">
        <Empty>
          <a href={withParams('')} target="_top">
            Log in again
          </a>{' '}
          with another key.
        </Empty>
      </Page>
    </main>
  </>
);

function LoggedIn() {
  const { data: session, error } = usePolled([], (signal) => get<Session>('shops', {}, signal), SESSION_EVERY_MS);
  if (session) return <Console session={session} />;
  return error ? <Notice trouble={troubleOf({ error })} /> : null;
}

function Console({ session }: { session: Session }) {
  const { view, query } = usePlace();
  const name = query.shop ?? session.shops[0] ?? '';
  const known = session.shops.includes(name);
  const { data: heard, error } = usePolled([name, known], async (signal) =>
    known ? new Reader(name, signal).get<Status>('status', {}, STATUS_WITHIN_MS) : undefined,
  );
  const trouble = troubleOf({ data: heard, error });
  const status = heard ?? (view === 'shops' ? NO_STATUS : undefined);
  const funds = useMemo(() => fundsOf(session.currency, session.decimals), [session]);
  const place = JSON.stringify([name, view, query.id, query.currency]);
  const actions = useActions(place);

  const urlOf: Shop['urlOf'] = (to, params) => withParams(to, { shop: name, ...params });
  const shop = status && { name, session, status, away: !!error, funds, urlOf, begin: actions.begin };
  return (
    <>
      <Header session={session} shop={known ? name : undefined} live={!!heard} trouble={trouble} />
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
        {!known && !shop && (
          <Page kind="Unknown shop" title={name}>
            <Empty>
              This service has no such shop, or your key is not for it. See{' '}
              <a href={withParams('shops')}>the shops that there are</a>.
            </Empty>
          </Page>
        )}
      </main>
    </>
  );
}
