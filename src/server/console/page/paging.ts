import type { Page } from '../../../contract/reads.js';

export const PAGE_ROWS = 25;
const MOST_AT_ONCE = 1_000;

export type ReadPage<T> = (paging: { cursor?: string; limit: number }) => Promise<Page<T>>;

export interface Filled<T> extends Page<T> {
  searching?: true;
}

/** Goes on past short and empty pages until it has `rows` items to `keep`, or the list ends. */
export async function fillPage<T>(
  read: ReadPage<T>,
  from: string | undefined,
  { rows = PAGE_ROWS, keep }: { rows?: number; keep?: (item: T) => boolean } = {},
  showSoFar?: (page: Filled<T>) => void,
): Promise<Filled<T>> {
  const kept = ({ items }: Page<T>) => (keep ? items.filter(keep) : items);
  let items: T[] = [];
  let cursor = from;
  for (let stride = rows; ; stride = Math.min(stride * 4, MOST_AT_ONCE)) {
    const wanted = rows - items.length;
    let page = await read({ cursor, limit: keep ? stride : wanted });
    const found = kept(page);
    // A cursor cannot point into a page, so one that holds too many is read again, shorter.
    if (found.length > wanted) page = await read({ cursor, limit: page.items.indexOf(found[wanted]!) });
    items = [...items, ...kept(page)];
    if (!page.cursor || items.length >= rows) return { items, cursor: page.cursor };
    cursor = page.cursor;
    showSoFar?.({ items, cursor: null, searching: true });
  }
}
