import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { usePlace, useShop } from '../context.js';
import type { Polled } from '../use-polled.js';

interface Parent {
  children?: ComponentChildren;
}

let isFirstPage = true;

interface PageProps extends Parent {
  /** What the title is the id of. */
  kind?: string;
  title: string;
  badge?: ComponentChildren;
  actions?: ComponentChildren;
}

export function Page({ kind, title, badge, actions, children }: PageProps) {
  const heading = useRef<HTMLHeadingElement>(null);
  // With the page, not a frame later: the title may name a customer whom a revoked key must no longer show.
  useLayoutEffect(() => void (document.title = `${[kind, title].join(' ').trim()} · Stockade`), [kind, title]);
  useLayoutEffect(() => {
    // The link that led here is gone, and the focus with it. The list of shops stays, and may be in use.
    if (!isFirstPage && document.activeElement?.id !== 'shop') {
      scrollTo(0, 0);
      heading.current!.focus();
    }
    isFirstPage = false;
  }, []);
  return (
    <>
      <div class="page-head">
        <div class="page-name">
          <h1 ref={heading} tabIndex={-1}>
            {kind && <small>{kind} </small>}
            <bdi class="id">{title}</bdi>
          </h1>
          {badge}
          {kind && isSecureContext && <Copy text={title} />}
        </div>
        <div class="buttons">{actions}</div>
      </div>
      {children}
    </>
  );
}

function Copy({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  const copy = () => void navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    <button class="quiet" onClick={copy} onBlur={() => setCopied(false)}>
      {copied ? 'Copied' : 'Copy id'}
    </button>
  );
}

export function Panel({ title, tools, children }: Parent & { title: string; tools?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="panel" aria-labelledby={id}>
      <div class="panel-head">
        <h2 id={id}>{title}</h2>
        {tools && <div class="buttons">{tools}</div>}
      </div>
      {children}
    </section>
  );
}

/** A wide column and a narrow one, or one above the other on a small screen. */
export function Columns({ side, children }: Parent & { side: ComponentChildren }) {
  return (
    <div class="columns">
      <div class="stack">{children}</div>
      <div class="stack">{side}</div>
    </div>
  );
}

export const Empty = ({ children }: Parent) => <p class="empty">{children}</p>;

export type Fact = [label: string, value: ComponentChildren];

/** Facts without a value are left out. `figures` shows them large and side by side. */
export function Facts({ of, figures }: { of: Fact[]; figures?: boolean }) {
  const given = of.filter(([, value]) => value !== undefined && value !== null && value !== false && value !== '');
  return (
    <dl class={figures ? 'figures' : 'facts'}>
      {given.map(([label, value], i) => (
        <div key={given.findIndex(([other]) => other === label) < i ? i : label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Says why a read failed, unless the frame already does. */
export function ReadError({ of: { data, error } }: { of: Polled<unknown> }) {
  const { away } = useShop();
  if (!error || (away && data !== undefined)) return null;
  return (
    <p class="problem" role="alert">
      {data === undefined ? 'This cannot be read' : 'This is out of date'}: {error.message}.
    </p>
  );
}

export function Loaded<T>({ of, children }: { of: Polled<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      <ReadError of={of} />
      {of.data !== undefined ? children(of.data) : !of.error && <Loading />}
    </>
  );
}

export const Loading = ({ children = 'Loading…' }: Parent) => <p class="empty loading">{children}</p>;

interface ThingProps<T> {
  kind: string;
  of: Polled<T | null>;
  badge?: (thing: T) => ComponentChildren;
  actions?: (thing: T) => ComponentChildren;
  missing?: string;
  children: (thing: T) => ComponentChildren;
}

/** The page of whatever the URL's id names. */
export function ThingPage<T>({ kind, of, badge, actions, missing, children }: ThingProps<T>) {
  const { id = '' } = usePlace().query;
  const { data } = of;
  return (
    <Page kind={kind} title={id} badge={data && badge?.(data)} actions={data && actions?.(data)}>
      <Loaded of={of}>
        {(thing) =>
          thing ? children(thing) : <Empty>{missing ?? `This shop has no such ${kind.toLowerCase()}.`}</Empty>
        }
      </Loaded>
    </Page>
  );
}
