/** Where the console is served, under whatever prefix a proxy gives it. */
export const ROOT = new URL('.', import.meta.url).pathname;

export type Params = Record<string, string | number | boolean | null | undefined>;

export type ViewName =
  | ''
  | 'sales'
  | 'users'
  | 'market'
  | 'door'
  | 'plugins'
  | 'shops'
  | 'health'
  | 'search'
  | 'sale'
  | 'quota'
  | 'campaign'
  | 'promotion'
  | 'order'
  | 'payment'
  | 'user'
  | 'book'
  | 'offer'
  | 'table'
  | 'handler'
  | 'webhook'
  | 'job'
  | 'command';

/** Empty values are left out. */
export function queryOf(params: Params): string {
  const given = Object.entries(params).filter(([, value]) => (value ?? '') !== '');
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

/** Ids go in the query, since a browser would resolve `..` away in a path. */
export function withParams(path: string, params: Params = {}): string {
  const query = queryOf(params);
  return `${ROOT}${path}${query && `?${query}`}`;
}

/** What is searched for may be a voucher, so it stays in the tab and out of the browser's history. */
export function searchUrl(shop: string, text: string): string {
  const typed = String(Date.now());
  sessionStorage.setItem(typed, text);
  return withParams('search', { shop, typed });
}

export const boardUrl = (shop: string, status?: string) =>
  withParams(`queues/queue/${encodeURIComponent(`stockade-{${shop}}`)}`, { status });
