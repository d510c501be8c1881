import { readAtOnce } from '../../store/at-once.js';
import { type Audit, quote } from '../../store/audit/declare.js';
import { lexRange } from '../../store/sorted-index.js';
import { listingsBySeller } from '../items/tables.js';
import { offersByUser } from '../offers/tables.js';
import { withdrawals } from './lapse.js';
import { asShopper, shoppers } from './shoppers.js';

/**
 * A frozen user has no listing and no open offer, unless their withdrawal is under way. No event marks the end of
 * one, so this is judged by a single read of the present, and not by the snapshot.
 */
export async function checkWithdrawn({ source: { redis, keys }, findings }: Audit, userId: string): Promise<void> {
  const [stored, isWithdrawing, hasListings, offers] = await readAtOnce<[string | null, number, number, string[]]>(
    redis,
    ['HGET', shoppers.key(keys), userId],
    ['HEXISTS', withdrawals.key(keys), userId],
    ['EXISTS', listingsBySeller.key(keys) + userId],
    ['ZRANGEBYLEX', offersByUser.key(keys), ...lexRange(userId), 'LIMIT', '0', '1'],
  );
  if (isWithdrawing || !stored || !asShopper.decode(stored).frozen) return;
  const frozen = `User ${quote(userId)} is frozen, and nothing is withdrawing their`;
  if (hasListings) findings.add('items', `${frozen} listings`);
  if (offers.length > 0) findings.add('offers', `${frozen} open offers`);
}
