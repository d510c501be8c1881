import type { Reader } from '../../client/reader.js';
import { holdings } from '../../rules/assets/tables.js';
import { pair, wholeNumber } from '../../store/codecs.js';
import { pairsIn, scanPages } from '../../store/walk.js';
import { onOneConnection, RecentFields } from './scan.js';
import type { Selection, Stretch } from './selection.js';

export interface Holding {
  userId: string;
  assetId: string;
  amount: number;
}

const USERS_AT_ONCE = 200;

/** What each user can spend of each asset, as it is when the scan reaches them. */
export async function* scanHoldings(reader: Reader, { asset }: Selection): AsyncGenerator<Stretch<Holding>> {
  const read = onOneConnection(reader);
  const prefix = await read((_, keys) => Promise.resolve(holdings.key(keys)));
  const recent = new RecentFields();

  async function holdingsAt(key: string): Promise<Holding[]> {
    const userId = key.slice(prefix.length);
    const found: Holding[] = [];
    for await (const [, flat] of scanPages((at, count) => read((redis) => redis.hscan(key, at, 'COUNT', count)))) {
      for (const [assetId, amount] of pairsIn(flat)) {
        const wanted = (asset ?? assetId) === assetId && recent.add(pair(userId, assetId));
        if (wanted) found.push({ userId, assetId, amount: wholeNumber(amount) });
      }
    }
    return found;
  }

  let done = 0;
  const pages = scanPages((at, count) => read((redis) => redis.scan(at, 'MATCH', `${prefix}*`, 'COUNT', count)));
  for await (const [, keys] of pages) {
    while (keys.length > 0) {
      const items = (await Promise.all(keys.splice(0, USERS_AT_ONCE).map(holdingsAt))).flat();
      yield { items, done: (done += items.length) };
    }
  }
}
