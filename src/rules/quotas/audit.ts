import { z } from 'zod';
import { type Audit, counter, quote, subjectAudit } from '../../store/audit/declare.js';
import { count, soundIn } from '../sales/audit-values.js';
import { prunedSeats, reconcileSeats, scanSeats, seatCount } from './audit-seats.js';
import { type Quota, quotas } from './tables.js';

const quotaCounter = (name: string) =>
  counter('quotas', ([id]) => `Quota ${quote(id)}: ${name}`, 'its orders account for');
export const [heldInQuota, soldInQuota] = [quotaCounter('held'), quotaCounter('sold')];

export const quotaIn = soundIn<Quota>(
  z.object({
    kind: z.enum(['counted', 'seats']),
    stock: count,
    held: count,
    sold: count,
    pruned: count,
    seatsAdded: count,
    waitingSales: z.array(z.string()),
  }),
);

function seeQuota({ snapshot, findings }: Audit, quotaId: string, quota: Quota, lastEvent: number): void {
  const { stock, held, sold, pruned } = quota;
  if (held + sold > stock) {
    const taken = `${held} held and ${sold} sold`;
    findings.add('quotas', `Quota ${quote(quotaId)} is oversold: ${taken} of a stock of ${stock}`);
  }
  snapshot.counted(heldInQuota, quotaId, held, lastEvent);
  snapshot.counted(soldInQuota, quotaId, sold - pruned, lastEvent);
  if (quota.kind !== 'seats') return;
  snapshot.counted(seatCount, quotaId, stock, lastEvent);
  snapshot.counted(prunedSeats, quotaId, pruned, lastEvent);
}

export const quotaAudit = subjectAudit({
  counts: ['quotas', 'seats'],

  async scan(audit) {
    for await (const [entries, lastEvent] of audit.source.scanCounters(quotas)) {
      for (const [quotaId, stored] of entries) {
        audit.checked.quotas++;
        const quota = quotaIn(stored);
        if (quota) seeQuota(audit, quotaId, quota, lastEvent);
        else audit.findings.damaged('Quota', quotaId);
      }
    }
    await scanSeats(audit);
  },

  /** The events of seats are applied with those of orders, since their order matters. */
  rollForward() {},

  reconcile: reconcileSeats,
});
