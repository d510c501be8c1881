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

/** Ids go in the query, since a browser would resolve `..` away in a path. Empty values are left out. */
export function withParams(path: string, params: Params = {}): string {
  const given = Object.entries(params).filter(([, value]) => (value ?? '') !== '');
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return `${ROOT}${path}${query && `?${query}`}`;
}

export const boardUrl = (shop: string, status?: string) =>
  withParams(`queues/queue/${encodeURIComponent(`stockade-{${shop}}`)}`, { status });
