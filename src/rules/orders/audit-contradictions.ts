import { z } from 'zod';
import { quote } from '../../store/audit/declare.js';
import type { Promotion } from '../promotions/tables.js';
import { count, type Sales } from '../sales/audit-values.js';
import type { Sale } from '../sales/tables.js';
import { allLinesOf } from './audit-counts.js';
import type { Line, Order } from './order.js';

const [text, names] = [z.string(), z.array(z.string()).optional()];
const line = z.object({ saleId: text, quantity: count, price: count, seats: names });
const soundExtras = z.object({
  lines: z.array(line),
  codes: names,
  more: z
    .object({
      currency: text,
      promotionId: text,
      payerId: text,
      _voucher: text,
      _place: count,
      refundedLines: z.array(line.extend({ codes: names, userId: text, restock: z.boolean() })),
    })
    .partial()
    .optional(),
});

/** Throws if what an order keeps as JSON is damaged. */
export function checkExtras(order: Order): void {
  if (order.more || order.codes || order.lines.some(({ seats }) => seats !== undefined)) soundExtras.parse(order);
}

/** Once a price has changed, or an order was split from one that may have had a voucher, only a bound is known. */
function wrongPrice({ saleId, price }: Line, sale: Sale, { more }: Order, promotion: Promotion | undefined) {
  const has = `has the price ${price} for sale ${quote(saleId)}`;
  if (sale.topPrice !== undefined || more?.fromOrderId !== undefined) {
    const top = sale.topPrice ?? sale.price;
    return price > top ? `${has}, which never cost more than ${top}` : undefined;
  }
  const { percentOff = 0, amountOff = 0 } = promotion?.saleIds.includes(saleId) ? promotion : {};
  const discount = percentOff ? Number((BigInt(sale.price) * BigInt(percentOff)) / 100n) : amountOff;
  const due = Math.max(sale.price - discount, 0);
  return price === due ? undefined : `${has}, which costs ${due}${discount ? ' with its voucher' : ''}`;
}

/** How an order contradicts itself, its sales or its promotion, if it does. */
export function contradictionIn(order: Order, sales: Sales, promotions: Map<string, Promotion>): string | undefined {
  const { state, lines, codes = [], more } = order;
  const wasServed = more?._place === undefined || more._served;
  if (lines.length === 0 || (state === 'waiting' && (wasServed || lines.length > 1))) return 'is damaged';
  const promotion = more?.promotionId === undefined ? undefined : promotions.get(more.promotionId);
  if (more?.promotionId !== undefined && !promotion) {
    return `names promotion ${quote(more.promotionId)}, which is missing or damaged`;
  }

  for (const line of allLinesOf(order)) {
    const { saleId, quantity, seats = [] } = line;
    const sale = sales.get(saleId);
    if (!sale) return `names sale ${quote(saleId)}, which is missing or damaged`;
    const priced = wrongPrice(line, sale, order, promotion);
    if (priced) return priced;
    if (sale.payment && sale.currency !== more?.currency) return `is not in the currency of sale ${quote(saleId)}`;
    const seatsDue = sale.seatQuotaId !== undefined && wasServed ? quantity : 0;
    if (seats.length !== seatsDue) return `has ${seats.length} seats of sale ${quote(saleId)} instead of ${seatsDue}`;
  }
  for (const { saleId, quantity, codes: { length } = [] } of more?.refundedLines ?? []) {
    const due = sales.get(saleId)!.kind === 'codes' ? quantity : 0;
    if (length !== due) return `has ${length} refunded codes instead of ${due}`;
  }

  let [walletTotal, codesDue] = [0, 0];
  for (const { saleId, quantity, price } of lines) {
    const sale = sales.get(saleId)!;
    if (sale.payment === 'wallet') walletTotal += quantity * price;
    if (sale.kind === 'codes' && (state === 'confirmed' || state === 'refunded')) codesDue += quantity;
  }
  if (walletTotal !== order.walletTotal) return `took ${order.walletTotal} from its wallet instead of ${walletTotal}`;
  return codes.length === codesDue ? undefined : `has ${codes.length} codes instead of ${codesDue}`;
}
