import { asNumber } from '../../store/codecs.js';
import { hashTable, sortedIndex } from '../../store/declare.js';
import type { Draft } from '../../store/draft.js';
import { reject } from '../rule.js';

/** The supply of each asset. It is at most 2^53-1, so nothing that holds an asset can overflow. */
export const assets = hashTable('assets', asNumber);

/** What each user can spend, by user and asset. Nothing is stored for 0. */
export const holdings = hashTable('holdings', asNumber);
/** The fields of `holdings`, to find a user's. A hash for each user would cost Redis several times as much a change. */
export const holdingsByUser = sortedIndex('user-assets');

/** The shop's funds, which have no id, always exist. */
export function checkAsset(draft: Draft, assetId: string | undefined) {
  return assetId !== undefined && assets(draft).get(assetId) === undefined
    ? reject('unknown_asset', { assetId })
    : undefined;
}
