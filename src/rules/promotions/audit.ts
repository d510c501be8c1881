import { z } from 'zod';
import { account, type Audit, counter, fact, firstOf, quote, subjectAudit } from '../../store/audit/declare.js';
import { pair } from '../../store/codecs.js';
import { count, lookUpSound, soundIn } from '../sales/audit-values.js';
import { type Caps, type Promotion, promotions, promotionsBySale, vouchers } from './tables.js';

/* A short voucher could be guessed from its hash, so no message holds that either. */

const BY_ORDERS = 'its orders account for';

export const promotionUses = counter('vouchers', ([id]) => `Promotion ${quote(id)}: uses`, BY_ORDERS);
/** By promotion and key. One promotion may have more vouchers than fit in memory, so they are not grouped. */
export const voucherUses = counter(
  'vouchers',
  ([id]) => `A voucher of promotion ${quote(id)}: uses`,
  BY_ORDERS,
  (key) => key,
);
const voucherCount = counter('vouchers', ([id]) => `Promotion ${quote(id)}: the count of vouchers`, 'are stored');

/** By promotion and key. */
const voucher = fact();
/** The promotions that got vouchers during the scans. An event does not say which, so they cannot be counted. */
const growing = fact();
/** By sale and promotion, as is the index. */
const applies = fact();
const indexed = account('vouchers', ([saleId, promotionId], surplus) => {
  const problem = surplus > 0 ? 'has a stray entry for' : 'lacks';
  return `The index of the promotions of sale ${quote(saleId)} ${problem} promotion ${quote(promotionId)}`;
});

const caps = z.object({ usesPerCode: count, maxUses: count, perUserLimit: count }).partial();
const promotionIn = soundIn<Promotion>(
  caps.extend({
    saleIds: z.array(z.string()),
    percentOff: count.optional(),
    amountOff: count.optional(),
    formerCaps: caps.optional(),
    vouchers: count,
    uses: count,
    pruned: count,
  }),
);

export const lookUpPromotions = (audit: Audit, ids: string[]) => lookUpSound(audit, promotions, promotionIn, ids);

/** The most that a cap ever allowed, which only ever rises. */
export const loosestCap = (promotion: Promotion, cap: keyof Caps) =>
  Math.max(promotion[cap] ?? Infinity, promotion.formerCaps?.[cap] ?? 0);

function seePromotion({ snapshot, findings }: Audit, id: string, promotion: Promotion, lastEvent: number): void {
  const [{ uses }, cap] = [promotion, loosestCap(promotion, 'maxUses')];
  if (uses > cap) findings.add('vouchers', `Promotion ${quote(id)} has ${uses} uses, and its cap is ${cap}`);
  snapshot.counted(promotionUses, id, uses - promotion.pruned, lastEvent);
  snapshot.counted(voucherCount, id, promotion.vouchers, lastEvent);
  for (const saleId of promotion.saleIds) snapshot.saw(applies, pair(saleId, id));
}

async function scanVouchers(audit: Audit<'vouchers'>): Promise<void> {
  const { source, snapshot, findings, checked } = audit;
  for await (const [entries, lastEvent] of source.scanCounters(vouchers)) {
    const page = [...entries].flatMap(([key, stored]) => {
      checked.vouchers++;
      const owner = stored.includes('\t') ? firstOf(stored) : '';
      return findings.decode('A voucher of promotion', owner, () => ({ key, ...vouchers.codec.decode(stored) })) ?? [];
    });
    const owners = await lookUpPromotions(
      audit,
      page.map(({ promotionId }) => promotionId),
    );
    for (const { key, promotionId, uses, pruned } of page) {
      snapshot.saw(voucher, pair(promotionId, key));
      snapshot.counted(voucherUses, pair(promotionId, key), uses - pruned, lastEvent);
      const promotion = owners.get(promotionId);
      const cap = promotion ? loosestCap(promotion, 'usesPerCode') : Infinity;
      if (uses <= cap) continue;
      findings.add('vouchers', `A voucher of promotion ${quote(promotionId)} has ${uses} uses, and its cap is ${cap}`);
    }
  }
}

export const promotionAudit = subjectAudit({
  counts: ['promotions', 'vouchers'],

  async scan(audit) {
    const { source, snapshot, findings, checked } = audit;
    for await (const [entries, lastEvent] of source.scanCounters(promotions)) {
      for (const [id, stored] of entries) {
        checked.promotions++;
        const promotion = promotionIn(stored);
        if (promotion) seePromotion(audit, id, promotion, lastEvent);
        else findings.damaged('Promotion', id);
      }
    }
    await source.scan(promotionsBySale, (entry, score) => {
      if (score === '0') snapshot.saw(indexed, entry);
      else findings.damaged('The index of the promotions of sale', firstOf(entry));
    });
    await scanVouchers(audit);
  },

  rollForward({ snapshot }, events) {
    for (const [event] of events) {
      if (event.type === 'vouchers.added') snapshot.set(growing, event.promotionId);
      if (event.type !== 'promotion.created') continue;
      for (const saleId of event.promotion.saleIds) {
        for (const kind of [applies, indexed]) snapshot.set(kind, pair(saleId, event.promotionId));
      }
    }
  },

  reconcile({ ledger }, partition) {
    partition.each(applies, (entry) => ledger.expected(indexed, entry));
    partition.each(voucher, (key) => ledger.expected(voucherCount, firstOf(key)));
    partition.each(growing, (id) => ledger.waive(voucherCount, id));
  },
});
