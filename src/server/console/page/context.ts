import { createContext } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useContext } from 'preact/hooks';
import type { Session, Status } from '../answers.js';
import type { Action } from './actions/action.js';
import { Reader } from './api.js';
import type { Funds } from './money.js';
import { ROOT, type Params, type ViewName, withParams } from './urls.js';
import { type Polled, usePolled } from './use-polled.js';

export interface Shop {
  name: string;
  session: Session;
  /** The last that was heard. Its `nowMs` is the only clock that the views go by. */
  status: Status;
  /** The shop is not answering, and the frame says so. */
  away: boolean;
  funds: Funds;
  urlOf: (view: ViewName, params?: Params) => string;
  /** Opens an action's form. */
  begin: (action: Action) => void;
}

export const ShopContext = createContext<Shop>(undefined as never);
export const useShop = () => useContext(ShopContext);

/** Keeps something of the shop up to date. `key` holds whatever `read` depends on. */
export function useRead<T>(
  key: unknown[],
  read: (reader: Reader, showSoFar: (value: T) => void) => Promise<T>,
  everyMs?: number,
): Polled<T> {
  const { name } = useShop();
  return usePolled([name, ...key], (signal, showSoFar) => read(new Reader(name, signal), showSoFar), everyMs);
}

/** The view and its parameters, as the URL has them. */
export function usePlace() {
  const { path, query, route } = useLocation();
  const view = path.slice(ROOT.length);
  const changed = (changes: Params) => withParams(view, { ...query, ...changes });
  const id = query.typed ? (sessionStorage.getItem(query.typed) ?? '') : query.id;
  return { view, query: { ...query, id } as Partial<Record<string, string>>, changed, go: route };
}
