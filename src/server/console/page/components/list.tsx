import type { ComponentChildren } from 'preact';
import type { Reader } from '../api.js';
import { usePlace, useRead } from '../context.js';
import { type Filled, fillPage, type ReadPage } from '../paging.js';
import { Empty, Loading, ReadError } from './layout.js';
import { Table, type TableProps } from './table.js';

/** A cursor leads only forward, so this keeps the one from which each was reached. */
const cameFrom = new Map<string, string>();

interface PagedProps<T> {
  /** The URL's parameter for its cursor. */
  name: string;
  /** Whatever `read` and `keep` depend on, beside the page's id. */
  filters?: unknown[];
  read: (reader: Reader) => ReadPage<T>;
  keep?: (item: T) => boolean;
  rows?: number;
  everyMs?: number;
  empty: ComponentChildren;
}

export function List<T>({ columns, keyOf, ...paged }: PagedProps<T> & TableProps<T>) {
  return <Paged {...paged}>{(rows) => <Table rows={rows} columns={columns} keyOf={keyOf} />}</Paged>;
}

/** Keeps a list up to date, a page at a time. */
export function Paged<T>(props: PagedProps<T> & { children: (items: T[]) => ComponentChildren }) {
  const { name, filters = [], read, keep, rows, everyMs, empty, children } = props;
  const { query, changed, go } = usePlace();
  const cursor = query[name];
  const key = [cursor, ...filters];
  const polled = useRead<Filled<T> & { key: unknown[] }>(
    key,
    async (reader, showSoFar) => {
      const page = await fillPage(read(reader), cursor, { keep, rows }, (soFar) => showSoFar({ ...soFar, key }));
      return { ...page, key };
    },
    everyMs,
  );
  const page = polled.data ?? polled.earlier;
  const next = polled.data?.cursor;
  const previous = cursor && cameFrom.get(cursor);

  // Also while the first page is being read again, so that the buttons keep the focus.
  const hasPages = Boolean(cursor || page?.cursor || page?.key[0]);

  function forward() {
    cameFrom.set(next!, cursor ?? '');
    go(changed({ [name]: next }));
  }

  return (
    <div class="list" aria-busy={!polled.error && (!polled.data || !!page?.searching)}>
      <ReadError of={polled} />
      {page && page.items.length > 0 && <div key={JSON.stringify(page.key)}>{children(page.items)}</div>}
      {page?.items.length === 0 && !page.searching && <Empty>{cursor ? 'There are no more.' : empty}</Empty>}
      {page ? page.searching && <Loading>Searching further…</Loading> : !polled.error && <Loading />}
      {hasPages && (
        <div key="pager" class="pager buttons">
          <Turn onClick={cursor ? () => go(changed({ [name]: previous })) : undefined}>
            {cursor && previous === undefined ? 'First' : 'Previous'}
          </Turn>
          <Turn onClick={next ? forward : undefined}>Next</Turn>
        </div>
      )}
    </div>
  );
}

/** Never `disabled`, which would drop the focus at the last page. */
const Turn = ({ onClick, children }: { onClick?: () => void; children: string }) => (
  <button aria-disabled={!onClick} onClick={onClick}>
    {children}
  </button>
);

interface FilterProps {
  label: string;
  /** The URL's parameter for the filter. */
  name: string;
  /** The list that goes back to its first page. */
  list?: string;
}

function useFilter({ name, list = name }: FilterProps) {
  const { query, changed, go } = usePlace();
  const set = (value: string, replace?: boolean) => go(changed({ [list]: undefined, [name]: value }), replace);
  return [query[name] ?? '', set] as const;
}

export function Choice({ options, ...filter }: FilterProps & { options: [value: string, label: string][] }) {
  const [value, set] = useFilter(filter);
  return (
    <select aria-label={filter.label} value={value} onChange={({ currentTarget }) => set(currentTarget.value)}>
      {options.map(([option, label]) => (
        <option key={option} value={option}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function TextFilter(filter: FilterProps) {
  const [value, set] = useFilter(filter);
  return (
    <input
      type="search"
      aria-label={filter.label}
      placeholder={filter.label}
      autocapitalize="off"
      spellcheck={false}
      value={value}
      // One entry in the browser's history for a filter, and not one for each letter.
      onInput={({ currentTarget }) => set(currentTarget.value, value !== '')}
    />
  );
}
