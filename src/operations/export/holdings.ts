import type { Reader } from '../../client/reader.js';
import { costOf, stakeOf } from '../../rules/offers/book.js';
import { pair } from '../../store/ids.js';
import { holdings } from '../../tables/assets.js';
import { offers, remainingOf } from '../../tables/offers.js';
import { orders } from '../../tables/orders.js';
import { type ExportPage, scanTable, type Selection } from './scan.js';

export interface Holding {
  userId: string;
  assetId: string;
  /** What the user can spend. */
  amount: number;
  /** What their open offers and held orders have taken, and give back if they end. */
  setAside: number;
}

/** What offers and orders hold, by the keys of `holdings`. */
async function findSetAside(reader: Reader): Promise<Map<string, Holding>> {
  const found = new Map<string, Holding>();
  const live = { onlyRedis: true };
  const stakes = [
    scanTable(reader, offers, (it) => [it.userId, stakeOf(it), costOf(it, remainingOf(it))] as const, live),
    scanTable(reader, orders, (it) => it.state === 'held' && ([it.userId, it.currency, it.walletTotal] as const), live),
  ];
  for (const pages of stakes) {
    for await (const { items } of pages) {
      for (const [userId, assetId, amount] of items) {
        if (!assetId || amount === 0) continue;
        const setAside = amount + (found.get(pair(userId, assetId))?.setAside ?? 0);
        found.set(pair(userId, assetId), { userId, assetId, amount: 0, setAside });
      }
    }
  }
  return found;
}

/** What each user has of each asset, as it is when the scan reaches them. */
export async function* scanHoldings(reader: Reader, { asset }: Selection): AsyncGenerator<ExportPage<Holding>> {
  const unlisted = await findSetAside(reader);
  const isWanted = ({ assetId }: { assetId: string }) => (asset ?? assetId) === assetId;
  let done = 0;
  const pages = scanTable(reader, holdings, (row) => {
    const setAside = unlisted.get(holdings.keyOf(row))?.setAside ?? 0;
    unlisted.delete(holdings.keyOf(row));
    return isWanted(row) && { ...row, setAside };
  });
  for await (const page of pages) {
    done = page.done;
    yield page;
  }
  // Nothing is stored for a user who has set all of an asset aside.
  yield { items: [...unlisted.values()].filter(isWanted), done };
}
