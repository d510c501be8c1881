import { limits } from '../../contract/limits.js';
import type { Draft } from '../../store/draft.js';
import { freeIn } from '../../tables/quotas.js';
import { codeHash, codes, removedCodes, type Sale, sales } from '../../tables/sales.js';
import { saleScope } from '../../tables/scopes.js';
import { NO_CODE } from '../dry-run.js';
import { emit } from '../emit.js';
import { checkEach, reject, Rejection, rules } from '../rule.js';
import { beforeFreeing, wakeWaiting } from '../waiting/list.js';
import { checkSale, liveSale, stockLevel } from './sale.js';

const { unissued } = codes.indexes;

/** Hands out a sale's next codes. The caller counts them as sold. */
export function issueCodes(draft: Draft, saleId: string, count: number): string[] {
  const keys = unissued(draft).front(saleId, count).map(unissued.keyIn);
  if (keys.length < count) throw new Error(`${sales.describe(saleId)} has fewer codes than it counts`);
  for (const key of keys) codes(draft).prefetch(key);
  const issued = keys.map((key) => Object.assign(codes(draft).edit(key), { issued: true }).code);
  return draft.dryRun ? issued.fill(NO_CODE) : issued;
}

function ofKind<R extends Rejection>(sale: Sale | R, wanted: Sale['kind']) {
  if (sale instanceof Rejection || sale.kind === wanted) return sale;
  return reject('wrong_sale_kind', { saleId: sale.saleId, kind: sale.kind });
}

function checkRemovable(sale: Sale, units: number) {
  const [{ saleId }, available] = [sale, freeIn(sale)];
  return units > available ? reject('stock_in_use', { saleId, available }, saleScope(saleId)) : undefined;
}

function addStock(draft: Draft, before: Sale, delta: number): Sale {
  beforeFreeing(draft, saleScope(before.saleId), before);
  const sale = sales(draft).update(before, { stock: before.stock + delta });
  if (delta > 0) wakeWaiting(draft, saleScope(sale.saleId));
  return sale;
}

export const stockRules = rules({
  'adjust-stock'(draft, { saleId, delta }) {
    const before = ofKind(liveSale(draft, saleId), 'counted');
    if (before instanceof Rejection) return before;
    if (before.onlyQuotas) return reject('no_own_stock', { saleId });
    const inUse = checkRemovable(before, -delta);
    if (inUse) return inUse;
    if (delta > limits.amount - before.stock) return reject('overflow', { saleId });
    const sale = addStock(draft, before, delta);
    emit(draft, 'stock.adjusted', { saleId, delta, stock: sale.stock });
    return stockLevel(draft, sale);
  },

  'add-codes'(draft, { saleId, codes: added }) {
    const before = ofKind(liveSale(draft, saleId), 'codes');
    if (before instanceof Rejection) return before;
    const removed = before.removedCodes;
    for (const [index, code] of added.entries()) {
      // The rejection gives the position, because the code itself may still be unissued.
      if (codes(draft).get(saleId, code)) return reject('duplicate_code', { saleId, index });
      codes(draft).set({ saleId, code, position: before.stock + (removed ?? 0) + index, issued: undefined });
    }
    const sale = addStock(draft, before, added.length);
    emit(draft, 'codes.added', { saleId, count: added.length, stock: sale.stock, removed });
    return stockLevel(draft, sale);
  },

  'remove-codes'(draft, { saleId, codes: removed }) {
    const before = ofKind(checkSale(draft, saleId) ?? sales(draft).require(saleId), 'codes');
    if (before instanceof Rejection) return before;
    const count = removed.length;
    const positions: number[] = [];
    const rejection = checkEach(draft, removed, (code, index) => {
      const found = codes(draft).get(saleId, code);
      if (!found || found.issued) return reject(found ? 'code_issued' : 'unknown_code', { saleId, index });
      positions.push(found.position);
      codes(draft).delete(saleId, code);
      removedCodes(draft).insert({ saleId, hash: codeHash(code) });
      return undefined;
    });
    const refusal = rejection ?? checkRemovable(before, count);
    if (refusal) return refusal;

    const fewer = { stock: before.stock - count, removedCodes: (before.removedCodes ?? 0) + count };
    const level = stockLevel(draft, sales(draft).update(before, fewer));
    emit(draft, 'codes.removed', { saleId, count, stock: level.stock, positions });
    return level;
  },
});
