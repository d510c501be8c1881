import { limits } from '../../contract/limits.js';
import type { Draft } from '../../store/draft.js';
import { quotas } from '../../tables/quotas.js';
import { campaigns, NO_QUOTAS, sales } from '../../tables/sales.js';
import { checkMetadata, checkWindow, gathered, loosest, newLimitId, windowAfter } from '../changes.js';
import { emit } from '../emit.js';
import { reject, Rejection, rules } from '../rule.js';
import { checkAsset } from '../users/wallets.js';
import { awaitClosing, moveWindow } from '../waiting/closing.js';
import { currentView, liveSale, stockLevel } from './sale.js';

function seatQuotaAmong(draft: Draft, quotaIds = NO_QUOTAS) {
  const unknown = quotaIds.find((quotaId) => !quotas(draft).get(quotaId));
  if (unknown !== undefined) return reject('unknown_quota', { quotaId: unknown });
  const [first, second] = quotaIds.filter((quotaId) => quotas(draft).require(quotaId).kind === 'seats');
  return second === undefined ? first : reject('two_seat_quotas', { quotaId: second });
}

export const saleRules = rules({
  'create-campaign'(draft, { campaignId, perUserLimit }) {
    if (campaigns(draft).get(campaignId)) return reject('campaign_exists', { campaignId });
    campaigns(draft).set({ campaignId, limitId: newLimitId(draft), perUserLimit });
    emit(draft, 'campaign.created', { campaignId, perUserLimit });
    return { campaignId };
  },

  'update-campaign'(draft, { campaignId, perUserLimit }) {
    const before = campaigns(draft).get(campaignId);
    if (!before) return reject('unknown_campaign', { campaignId });
    campaigns(draft).update(before, { perUserLimit, formerLimit: loosest(before.formerLimit, before.perUserLimit) });
    emit(draft, 'campaign.updated', { campaignId, perUserLimit });
    return { campaignId };
  },

  'create-sale'(draft, command) {
    const { saleId, kind, stock, campaignId, currency, quotaIds } = command;
    if (sales(draft).get(saleId)) return reject('sale_exists', { saleId });
    if (campaignId !== undefined && !campaigns(draft).get(campaignId))
      return reject('unknown_campaign', { campaignId });
    const seatQuotaId = checkAsset(draft, currency) ?? seatQuotaAmong(draft, quotaIds);
    if (seatQuotaId instanceof Rejection) return seatQuotaId;

    const onlyQuotas = (kind === 'counted' && stock === undefined) || undefined;
    const sale = sales.copy({
      saleId,
      kind,
      limitId: newLimitId(draft),
      stock: onlyQuotas ? limits.amount : (stock ?? 0),
      held: 0,
      sold: 0,
      revenue: 0,
      price: command.price ?? 0,
      paused: command.paused,
      createdAtMs: draft.nowMs,
      orders: '',
      listed: 0,
      openFrom: 0,
      openCounts: 0,
      payment: command.payment,
      perUserLimit: command.perUserLimit,
      ...windowAfter(command),
      quotaIds,
      seatQuotaId,
      onlyQuotas,
      campaignId,
      currency,
      metadata: draft.cause.metadata,
      needsVoucher: command.needsVoucher,
      raffle: command.raffle,
      seedHash: command.seedHash,
    });
    sales(draft).set(sale);
    emit(draft, 'sale.created', { saleId, sale: currentView(draft, sale) });
    return stockLevel(draft, sale);
  },

  'update-sale'(draft, command) {
    const { saleId, paused, perUserLimit, price } = command;
    const before = liveSale(draft, saleId);
    if (before instanceof Rejection) return before;
    const rejection =
      checkWindow(command, before, { saleId }) ??
      (price && !before.payment ? reject('no_payment', { saleId }) : undefined) ??
      checkMetadata(draft, before.metadata);
    if (rejection) return rejection;

    if (command.endsAt !== undefined) awaitClosing(draft, before);
    const sale = sales(draft).update(before, {
      ...moveWindow(draft, before, windowAfter(command, before)),
      ...(paused !== undefined && { paused: paused ?? false }),
      ...(perUserLimit !== undefined && {
        formerLimit: loosest(before.formerLimit, before.perUserLimit),
        perUserLimit: perUserLimit ?? undefined,
      }),
      ...(price !== undefined && { price, topPrice: Math.max(before.topPrice ?? before.price, price) }),
      metadata: gathered(draft, before.metadata),
    });
    emit(draft, 'sale.updated', { saleId, sale: currentView(draft, sale) });
    return { saleId };
  },
});
