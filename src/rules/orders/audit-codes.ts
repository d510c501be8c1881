import { account, type Audit, quote } from '../../store/audit/declare.js';
import { pair } from '../../store/codecs.js';
import { lookUpSales, type Sales } from '../sales/audit-values.js';
import { codePositions, issuedTo } from '../sales/codes.js';
import { allLinesOf } from './audit-counts.js';
import type { Order } from './order.js';

const issues = account('codes', ([saleId, position], surplus) =>
  surplus < -1 ? `Sale ${quote(saleId)}: the code at position ${position} was issued ${-surplus} times` : undefined,
);

const hasCodes = ({ codes, more }: Order) => codes !== undefined || more?.refundedLines?.some((line) => line.codes);

/** An order with something else for each code, whether it is still in the order or was refunded. */
function mapCodes(order: Order, sales: Sales, replace: (saleId: string, code: string) => string): Order {
  const { lines, codes, more } = order;
  const ofCodes = lines.filter(({ saleId }) => sales.get(saleId)?.kind === 'codes');
  const saleIds = ofCodes.flatMap(({ saleId, quantity }) => codes?.slice(0, quantity).map(() => saleId) ?? []);
  const refundedLines = more?.refundedLines?.map((line) => ({
    ...line,
    codes: line.codes?.map((code) => replace(line.saleId, code)),
  }));
  return {
    ...order,
    codes: codes?.map((code, i) => replace(saleIds[i] ?? '', code)),
    more: refundedLines ? { ...more, refundedLines } : more,
  };
}

/** Orders as they may go to a temporary file: with its position for each code, and no metadata or first result. */
export async function redacted(audit: Audit, orders: Order[]): Promise<Order[]> {
  const withCodes = orders.filter(hasCodes);
  const saleIds = withCodes.flatMap(allLinesOf).map(({ saleId }) => saleId);
  const sales = await lookUpSales(audit, saleIds);
  const fields: string[] = [];
  for (const order of withCodes) mapCodes(order, sales, (saleId, code) => (fields.push(pair(saleId, code)), code));
  const positions = await audit.source.lookUp(codePositions, fields);
  const positionOf = (saleId: string, code: string) => String(Number(positions.get(pair(saleId, code))));

  return orders.map((order) => {
    const safe = hasCodes(order) ? mapCodes(order, sales, positionOf) : order;
    return safe.metadata || safe.placing ? { ...safe, metadata: undefined, placing: undefined } : safe;
  });
}

/** Every code of a redacted order was issued by its sale, and only once. */
export function checkCodes({ ledger, findings }: Audit, order: Order, sales: Sales): void {
  if (!hasCodes(order)) return;
  mapCodes(order, sales, (saleId, position) => {
    if (Number(position) < issuedTo(sales.get(saleId)!)) ledger.expected(issues, pair(saleId, position));
    else findings.add('codes', `Order ${quote(order.orderId)} has a code that sale ${quote(saleId)} never issued`);
    return position;
  });
}
