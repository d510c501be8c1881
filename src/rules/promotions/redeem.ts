import type { Draft } from '../../store/draft.js';
import type { Line, Order } from '../../tables/orders.js';
import { CAPS, type Promotion, promotions, usedVoucher, vouchers } from '../../tables/promotions.js';
import { sales } from '../../tables/sales.js';
import { promotionScope } from '../../tables/scopes.js';
import { hasEnded, isEarly } from '../changes.js';
import type { CartLine } from '../orders/cart.js';
import { reject } from '../rule.js';
import { usedAllowance } from '../users/allowances.js';
import { closeIfShort } from '../waiting/closing.js';
import { guessedKeys, MOST_GUESSES, usualKeys } from './spelling.js';

/** Finds the row of a voucher as it was typed, by trying each key that it may be stored under. */
export function findVoucher<Row>(code: string, rowAt: (key: string) => Row | undefined, guesses = MOST_GUESSES) {
  // Every key is read, so that they all load on one trip.
  const findAmong = (keys: string[]) => keys.map(rowAt).find(Boolean);
  return findAmong(usualKeys(code)) ?? findAmong(guessedKeys(code, guesses));
}

/** In two parts, since a price times a percentage may be too large to be exact. */
const percentOf = (price: number, percent: number) =>
  ((price - (price % 100)) / 100) * percent + Math.floor(((price % 100) * percent) / 100);

const priceWith = ({ amountOff, percentOff = 0 }: Promotion, price: number) =>
  Math.max(price - (amountOff ?? percentOf(price, percentOff)), 0);

/** Why a promotion does not apply to a cart, if it does not. */
function whyNotFor(promotion: Promotion, cart: CartLine[], nowMs: number) {
  if (isEarly(promotion, nowMs)) return 'not_started';
  if (hasEnded(promotion, nowMs)) return 'ended';
  if (promotion.paused) return 'paused';
  return cart.some(({ saleId }) => promotion.saleIds.includes(saleId)) ? undefined : 'other_sales';
}

/** A sale without a `payment` is free, and goes with any currency. */
export function checkOneCurrency(draft: Draft, saleIds: readonly string[]) {
  const paid = saleIds.flatMap((saleId) => sales(draft).get(saleId) ?? []).filter(({ payment }) => payment);
  const other = paid.find(({ currency }) => currency !== paid[0]!.currency);
  return other && reject('mixed_currency', { saleId: other.saleId });
}

/**
 * Version 0.2.0 let one `amountOff` span currencies. Like any amount that names none, it is then in the shop's funds,
 * and cannot be taken off a price in an asset.
 */
function checkCurrency(draft: Draft, { amountOff, saleIds }: Promotion, cart: CartLine[]) {
  if (!amountOff) return undefined;
  const inAsset = cart.find(({ saleId, sale }) => sale.currency !== undefined && saleIds.includes(saleId));
  return inAsset && checkOneCurrency(draft, saleIds) && reject('mixed_currency', { saleId: inAsset.saleId });
}

/** `opened` are the sales that the order's voucher is for. */
export function checkVoucherGiven(cart: CartLine[], opened?: readonly string[]) {
  for (const { saleId, sale } of cart) {
    if (sale.needsVoucher && !opened?.includes(saleId)) return reject('voucher_required', { saleId });
  }
  return undefined;
}

export function checkUses(draft: Draft, promotionId: string, key: string, userId: string) {
  const { uses } = usedVoucher(draft, promotionId, key).row;
  const promotion = promotions(draft).require(promotionId);
  const perUserLimit = usedAllowance(draft, userId, promotion.limitId);
  const used = { usesPerCode: uses, maxUses: promotion.uses, perUserLimit };
  const cap = CAPS.find((name) => used[name] >= (promotion[name] ?? Infinity));
  if (!cap) return undefined;
  return reject('voucher_used_up', { promotionId, cap, limit: promotion[cap]! }, promotionScope(promotionId), () =>
    closeIfShort(draft, promotion.saleIds),
  );
}

/** Lowers the prices of up to so many units: first those that need the voucher, and then those that save the most. */
function cover(promotion: Promotion, cart: CartLine[], units: number) {
  const saving = ({ sale }: CartLine) => sale.price - priceWith(promotion, sale.price);
  const need = ({ sale }: CartLine) => (sale.needsVoucher ? 1 : 0);
  const lines = cart.filter((line) => promotion.saleIds.includes(line.saleId));
  for (const line of lines.sort((a, b) => need(b) - need(a) || saving(b) - saving(a))) {
    const covered = need(line) + saving(line) > 0 ? Math.min(line.quantity, units) : 0;
    line.price -= saving(line);
    line.uncovered = line.quantity - covered;
    units -= covered;
    if (line.uncovered > 0 && line.sale.needsVoucher) return reject('voucher_required', { saleId: line.saleId });
  }
  return undefined;
}

/** An order's voucher also covers units that are added to those that it `keeps`, unless it is closed or removed. */
export function coverAdded(draft: Draft, { promotionId, voucher }: Order, keeps: readonly Line[], cart: CartLine[]) {
  if (promotionId === undefined) return checkVoucherGiven(cart);
  const promotion = promotions(draft).require(promotionId);
  const { saleIds, maxUnits = Infinity } = promotion;
  const isRemoved = vouchers(draft).get(voucher!)?.promotionId !== promotionId;
  let covered = 0;
  for (const { saleId, quantity, uncovered = 0 } of keeps)
    if (saleIds.includes(saleId)) covered += quantity - uncovered;
  const units = isRemoved || whyNotFor(promotion, cart, draft.nowMs) ? 0 : Math.max(maxUnits - covered, 0);
  return checkCurrency(draft, promotion, cart) ?? checkVoucherGiven(cart, saleIds) ?? cover(promotion, cart, units);
}

/** Lowers the cart's prices, and returns the voucher. */
export function redeem(draft: Draft, code: string, userId: string, cart: CartLine[]) {
  const voucher = findVoucher(code, (key) => vouchers(draft).get(key));
  if (!voucher) return reject('unknown_voucher', {});
  const { key, promotionId } = voucher;
  const promotion = promotions(draft).require(promotionId);
  const because = whyNotFor(promotion, cart, draft.nowMs);
  if (because) return reject('voucher_not_applicable', { promotionId, because });
  const rejection =
    checkCurrency(draft, promotion, cart) ??
    checkVoucherGiven(cart, promotion.saleIds) ??
    cover(promotion, cart, promotion.maxUnits ?? Infinity) ??
    checkUses(draft, promotionId, key, userId);

  return rejection ?? voucher;
}
