import type { Reader } from '../../client/reader.js';
import { holdings } from '../../rules/assets/tables.js';
import { scanFields } from './scan.js';
import type { Selection, ExportPage } from './selection.js';

export interface Holding {
  userId: string;
  assetId: string;
  amount: number;
}

/** What each user can spend of each asset, as it is when the scan reaches them. */
export async function* scanHoldings(reader: Reader, { asset }: Selection): AsyncGenerator<ExportPage<Holding>> {
  for await (const { items, ...progress } of scanFields(reader, holdings)) {
    const found = items.map(([field, amount]) => {
      const [userId = '', assetId = ''] = field.split('\t');
      return { userId, assetId, amount: holdings.codec.decode(amount) };
    });
    yield { items: found.filter(({ assetId }) => (asset ?? assetId) === assetId), ...progress };
  }
}
