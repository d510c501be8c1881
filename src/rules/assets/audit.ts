import { type Audit, counter, fact, firstOf, quote, subjectAudit, total } from '../../store/audit/declare.js';
import { pair, wholeNumber } from '../../store/codecs.js';
import { pairsIn } from '../../store/walk.js';
import { wallet, walletsOf } from '../users/audit.js';
import { ASSET_COUNT } from './rules.js';
import { assets, holdings } from './tables.js';

/** Each asset's supply. A subject that keeps units outside the wallets expects them here. */
export const assetSupply = counter(
  'assets',
  ([id]) => `Asset ${quote(id)}: the supply`,
  'wallets, offers and orders hold',
);

const existing = fact();
/** By user and asset. */
const holding = fact(firstOf);
const created = total(
  ASSET_COUNT,
  'assets',
  (count, { stored = 0n }) => `${count} assets were created, and ${stored} are stored`,
);

function seeHoldings({ snapshot, findings }: Audit, userId: string, flat: string[]): void {
  for (const [assetId, stored] of pairsIn(flat)) {
    const amount = findings.decode('A holding of user', userId, () => wholeNumber(stored));
    if (amount !== undefined) snapshot.saw(holding, pair(userId, assetId), stored);
  }
}

export const assetAudit = subjectAudit({
  counts: ['assets'],
  keysById: [[holdings, seeHoldings]],

  async scan({ source, snapshot, findings, checked }) {
    for await (const [entries, lastEvent] of source.scanCounters(assets)) {
      for (const [assetId, stored] of entries) {
        checked.assets++;
        snapshot.saw(existing, assetId);
        snapshot.counted(
          assetSupply,
          assetId,
          findings.decode('Asset', assetId, () => wholeNumber(stored)) ?? 0,
          lastEvent,
        );
      }
    }
  },

  rollForward({ snapshot }, events) {
    for (const [event] of events) {
      if (event.type === 'asset.created') snapshot.set(existing, event.assetId);
      const paidIn = event.type === 'funds.deposited' || event.type === 'funds.withdrawn';
      for (const { userId, assetId, change, balance } of walletsOf(event)) {
        if (assetId === undefined) continue;
        snapshot.set(holding, pair(userId, assetId), balance > 0 ? String(balance) : null);
        if (paidIn) snapshot.moved(assetSupply, assetId, change, event);
      }
    }
  },

  reconcile({ ledger, findings }, partition) {
    ledger.add(created, 'stored', BigInt(partition.of(existing).size));
    partition.each(holding, (key, amount) => {
      const [userId = '', assetId = ''] = key.split('\t');
      ledger.expected(assetSupply, assetId, Number(amount));
      if (!partition.of(wallet).has(userId)) {
        findings.add('assets', `User ${quote(userId)} has asset ${quote(assetId)} and does not exist`);
      }
    });
  },
});
