import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import type { Query } from '../../contract/reads.js';
import { readRows } from '../../store/read.js';
import { type Quota, quotas, shortageIn } from '../../tables/quotas.js';
import { type SaleViewer, searchSales } from '../../tables/reads/sales.js';
import { BEFORE_STANDING, sales, type Standing, standingOf, viewSale } from '../../tables/sales.js';
import type { SaleState, Shown } from './answers.js';

/** Where a sale's own stock and its quotas are short in different ways, the first of these counts. */
const SHORTAGES = ['no stock', 'sold out', 'all held'] as const;

/** Undefined if only its stock can stop it. A pause comes before the start, since it would outlast it. */
function whyClosed([stage, , startsAtMs, endsAtMs]: Standing, nowMs: number) {
  if (stage === 'cancelled') return stage;
  if (endsAtMs !== null && endsAtMs <= nowMs) return 'ended';
  if (stage === 'paused') return stage;
  return startsAtMs !== null && startsAtMs > nowMs ? 'not started' : (stage ?? undefined);
}

export function stateOf(standing: Standing, itsQuotas: Quota[], nowMs: number): SaleState {
  const shortages = [standing[1], ...itsQuotas.map(shortageIn)];
  return whyClosed(standing, nowMs) ?? SHORTAGES.find((it) => shortages.includes(it)) ?? 'open';
}

export const withState =
  (nowMs: number): SaleViewer<Shown<'sale'>> =>
  (sale, itsQuotas) => ({ ...viewSale(sale, itsQuotas), state: stateOf(standingOf(sale), itsQuotas, nowMs) });

/** Goes over the entries of an index, and reads only the sales that are in the state and the quotas that may decide it. */
export function salesInState(redis: Redis, keys: Keys, query: Query<'sales'>, state: SaleState, nowMs: number) {
  const dependsOnStock = state === 'open' || SHORTAGES.some((it) => it === state);
  async function narrow(entries: string[]) {
    const texts = entries.map((entry) => entry.slice(entry.indexOf(BEFORE_STANDING) + 1, entry.lastIndexOf('\t')));
    // Many sales stand alike.
    const standings = [...new Set(texts)].map((text) => [text, JSON.parse(text) as Standing] as const);
    const quotaIds = standings.flatMap(([, it]) => (dependsOnStock && !whyClosed(it, nowMs) ? it[4] : []));
    const byId = await readRows(redis, keys, quotas, quotaIds);
    const fits = (it: Standing) =>
      stateOf(
        it,
        it[4].flatMap((id) => byId.get(id) ?? []),
        nowMs,
      ) === state;
    const fitting = new Set(standings.flatMap(([text, it]) => (fits(it) ? text : [])));
    return entries.filter((_, i) => fitting.has(texts[i]!));
  }
  return searchSales(redis, keys, query, withState(nowMs), { index: sales.indexes.standing, group: '', narrow });
}
