import { asNumber } from '../../store/codecs.js';
import { hashTable, table } from '../../store/declare.js';
import type { Draft } from '../../store/draft.js';
import { KeyTable } from '../../store/table.js';
import { reject } from '../rule.js';

/** The supply of each asset. It is at most 2^53-1, so nothing that holds an asset can overflow. */
export const assets = hashTable('assets', asNumber);

/** What each user can spend, by user and asset. Nothing is stored for 0. */
export const holdings = table<KeyTable<number>>(
  'holdings:',
  'hash',
  (draft, prefix, previous) => new KeyTable(draft, prefix, asNumber, 'hash', previous),
);

/** The shop's funds, which have no id, always exist. */
export function checkAsset(draft: Draft, assetId: string | undefined) {
  return assetId !== undefined && assets(draft).get(assetId) === undefined
    ? reject('unknown_asset', { assetId })
    : undefined;
}
