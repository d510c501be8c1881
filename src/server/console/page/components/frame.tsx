import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Session, Status } from '../../answers.js';
import { usePlace } from '../context.js';
import { clock } from '../format.js';
import { ROOT, searchUrl, type ViewName, withParams } from '../urls.js';
import { type Polled, refresh } from '../use-polled.js';

interface Trouble {
  label: string;
  text: string;
}

/** Why the shop is not simply live, if it is not. */
export function troubleOf({ data: status, error }: Polled<Status | undefined>): Trouble | undefined {
  if (error) {
    const age = status ? `What you see is from ${clock(status.nowMs)}. ` : '';
    return { label: 'Not live', text: `${age}${error.message}. Trying again.` };
  }
  if (status?.problem) return { label: 'Stopped', text: `${status.problem}.` };
  if (status?.workers === 0) return { label: 'No worker', text: 'Commands wait until a worker serves this shop.' };
  if (status?.queuePaused) return { label: 'Queue paused', text: 'Commands wait until the queue is resumed.' };
  return undefined;
}

export function Notice({ trouble }: { trouble?: Trouble }) {
  if (!trouble) return null;
  return (
    <p class="notice" role="alert">
      <strong>{trouble.label}.</strong> {trouble.text}
    </p>
  );
}

const SECTIONS: [label: string, view: ViewName, ...within: ViewName[]][] = [
  ['Overview', ''],
  ['Sales', 'sales', 'sale', 'quota', 'campaign', 'promotion'],
  ['Users', 'users', 'user'],
  ['Market', 'market', 'book', 'offer'],
  ['Door', 'door'],
  ['Plug-ins', 'plugins', 'table'],
  ['Health', 'health', 'job', 'handler', 'webhook'],
  ['Shops', 'shops'],
];

interface HeaderProps {
  session: Session;
  /** Undefined if the URL names one that is not served. */
  shop?: string;
  live: boolean;
  trouble?: Trouble;
}

export function Header({ session, shop, live, trouble }: HeaderProps) {
  const { view } = usePlace();
  const section = SECTIONS.find(([, ...views]) => views.includes(view as ViewName))?.[1];
  const canAct = session.commands.length > 0;
  return (
    <header class="top">
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <div class="top-row">
        <a class="brand" href={withParams('', { shop })}>
          <img src={`${ROOT}icon.svg`} alt="" width="24" height="24" />
          Stockade
        </a>
        <ShopChoice shops={session.shops} shop={shop} section={section} />
        {shop && <Search shop={shop} />}
        {shop && (
          <span id="status" role="status" class={`pulse ${trouble ? 'bad' : live ? 'good' : ''}`}>
            <i class="dot" />
            {trouble?.label ?? (live ? 'Live' : 'Connecting')}
          </span>
        )}
      </div>
      <nav class="top-row" aria-label="Sections">
        {SECTIONS.filter(([, to]) => to !== 'shops' || session.isMain || session.shops.length > 1).map(
          ([label, to]) => (
            <a key={to} href={withParams(to, { shop })} aria-current={to === section ? 'page' : undefined}>
              {label}
            </a>
          ),
        )}
        {/* A target keeps the router from taking these for views. */}
        <a href={`${ROOT}queues`} target="_top">
          Queues
        </a>
        <a href={`${ROOT}../docs`} target="_top">
          API
        </a>
        <span class="who" title={`Scopes: ${session.scopes.join(', ')}`}>
          {[session.caller && `Key ${session.caller}`, !canAct && 'Read-only'].filter(Boolean).join(' · ')}
        </span>
      </nav>
    </header>
  );
}

/** With more shops than this, typing a name beats scrolling to it. */
const FEW_SHOPS = 30;

function ShopChoice({ shops, shop = '', section }: { shops: string[]; shop?: string; section?: ViewName }) {
  const { go } = usePlace();
  const [typed, setTyped] = useState<string>();
  const options = useMemo(() => shops.map((name) => <option key={name}>{name}</option>), [shops]);
  const open = (name: string) => go(withParams(section ?? '', { shop: name }));
  if (shops.length <= FEW_SHOPS) {
    return (
      <select id="shop" aria-label="Shop" value={shop} onChange={({ currentTarget }) => open(currentTarget.value)}>
        {!shop && <option value="">Choose a shop</option>}
        {options}
      </select>
    );
  }
  function choose(name: string) {
    if (shops.includes(name)) open(name);
    else if (name) go(withParams('shops', { shop, contains: name }));
  }
  return (
    <>
      <input
        id="shop"
        aria-label="Shop"
        list="shop-names"
        placeholder={shop || 'Type a shop'}
        autocomplete="off"
        autocapitalize="off"
        value={typed ?? shop}
        // The browser offers only the names that match what is in the field.
        onFocus={() => setTyped('')}
        onBlur={() => setTyped(undefined)}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        onChange={({ currentTarget }) => choose(currentTarget.value.trim())}
      />
      <datalist id="shop-names">{options}</datalist>
    </>
  );
}

function Search({ shop }: { shop: string }) {
  const { go } = usePlace();
  const input = useRef<HTMLInputElement>(null);

  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent) {
      if (event.key !== '/' || document.activeElement?.closest('input, textarea, select, dialog')) return;
      event.preventDefault();
      input.current!.focus();
      input.current!.select();
    }
    document.addEventListener('keydown', focusOnSlash);
    return () => document.removeEventListener('keydown', focusOnSlash);
  }, []);

  function submit(event: Event) {
    event.preventDefault();
    go(searchUrl(shop, input.current!.value));
    input.current!.value = '';
    // The same search again leaves the view as it is.
    refresh();
  }

  return (
    <form role="search" onSubmit={submit}>
      <input
        ref={input}
        type="search"
        aria-label="Search by id"
        aria-keyshortcuts="/"
        placeholder="Find an order, user, payment, seat or sale"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        required
      />
      <kbd aria-hidden="true">/</kbd>
    </form>
  );
}
