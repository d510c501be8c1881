import type { QuotaView } from '../../contract/subjects/quotas.js';
import { asJson } from '../../store/codecs.js';
import { hashTable } from '../../store/declare.js';

export interface Quota {
  kind: QuotaView['kind'];
  stock: number;
  held: number;
  sold: number;
  /** The part of `sold` whose orders were pruned. */
  pruned: number;
  /** How many seats were ever added, which is the position of the next. */
  seatsAdded: number;
  /** Those of its sales that have waiting orders. */
  waitingSales: readonly string[];
}

export const quotas = hashTable('quotas', asJson<Quota>(), { hinted: true });

/** The units of a sale's own stock, or of a quota, that no order has. */
export const freeIn = ({ stock, held, sold }: Pick<Quota, 'stock' | 'held' | 'sold'>) => stock - held - sold;

export function viewQuota(quotaId: string, quota: Readonly<Quota>): QuotaView {
  const { kind, stock, held, sold } = quota;
  return { quotaId, kind, stock, available: freeIn(quota), held, sold };
}
