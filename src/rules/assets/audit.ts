import { counter, fact, quote, subjectAudit, total } from '../../store/audit/declare.js';
import { ASSET_COUNT } from './rules.js';
import { assets } from './tables.js';

/** Each asset's supply. A subject that keeps units outside the wallets expects them here. */
export const assetSupply = counter(
  'assets',
  ([id]) => `Asset ${quote(id)}: the supply`,
  'wallets, offers and orders hold',
);

const existing = fact();
const created = total(
  ASSET_COUNT,
  'assets',
  (count, { stored = 0n }) => `${count} assets were created, and ${stored} are stored`,
);

export const assetAudit = subjectAudit({
  counts: ['assets'],

  scan: ({ source, snapshot, findings, checked }) =>
    source.scan(assets, (assetId, stored) => {
      checked.assets++;
      findings.decode('Asset', assetId, () => assets.codec.decode(stored));
      snapshot.saw(existing, assetId);
    }),

  rollForward({ snapshot }, events) {
    for (const [event] of events) if (event.type === 'asset.created') snapshot.set(existing, event.assetId);
  },

  reconcile: ({ ledger }, partition) => ledger.add(created, 'stored', BigInt(partition.of(existing).size)),
});
