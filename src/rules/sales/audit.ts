import { account, type Audit, counter, fact, quote, subjectAudit } from '../../store/audit/declare.js';
import { pair, wholeNumber } from '../../store/codecs.js';
import { assetSupply } from '../assets/audit.js';
import { money } from '../users/audit.js';
import { applyCodeEvent, codeCount, reconcileCodes, scanCodes, seePool } from './audit-codes.js';
import { saleIn } from './audit-values.js';
import { campaigns, type Sale, saleIds, sales } from './tables.js';

/** Each sale, with what its pruned orders took from wallets, and in which currency. */
const existing = fact();

const saleCounter = (name: string) =>
  counter('sales', ([id]) => `Sale ${quote(id)}: ${name}`, 'its orders account for');
export const [held, sold, revenue] = [saleCounter('held'), saleCounter('sold'), saleCounter('revenue')];

/** By sale and quantity. */
export const waitingCount = counter(
  'waiting',
  ([id, size]) => `Sale ${quote(id)}: the count of orders that wait for ${size} units`,
  'its orders account for',
);

const indexed = account(
  'sales',
  ([saleId], surplus) => `The index of sales ${surplus > 0 ? 'names the missing' : 'lacks'} sale ${quote(saleId)}`,
);

/** What orders have taken from wallets is still part of the shop's money, or of their asset's supply. */
export function enterTakings({ ledger }: Audit, amount: number, currency: string | undefined): void {
  if (currency) ledger.expected(assetSupply, currency, amount);
  else ledger.add(money, 'orders', BigInt(amount));
}

function seeSale({ snapshot, findings }: Audit, saleId: string, sale: Sale, lastEvent: number): void {
  const { stock, pruned = { sold: 0, revenue: 0 }, cancelled, waiting } = sale;
  if (sale.held + sale.sold > stock) {
    const taken = `${sale.held} held and ${sale.sold} sold`;
    findings.add('sales', `Sale ${quote(saleId)} is oversold: ${taken} of a stock of ${stock}`);
  }
  if (cancelled && cancelled.sweptTo === undefined && (sale.held > 0 || waiting)) {
    findings.add('sales', `Sale ${quote(saleId)} is cancelled, and still has held or waiting orders`);
  }
  snapshot.saw(existing, saleId, pair(String(sale.payment === 'wallet' ? pruned.revenue : 0), sale.currency ?? ''));
  snapshot.counted(held, saleId, sale.held, lastEvent);
  snapshot.counted(sold, saleId, sale.sold - pruned.sold, lastEvent);
  snapshot.counted(revenue, saleId, sale.revenue - pruned.revenue, lastEvent);
  if (sale.kind === 'codes') snapshot.counted(codeCount, saleId, stock, lastEvent);
  if (!waiting) return;

  let { orders, units } = waiting;
  for (const [size, ofSize] of Object.entries(waiting.bySize)) {
    snapshot.counted(waitingCount, pair(saleId, size), ofSize, lastEvent);
    orders -= ofSize;
    units -= Number(size) * ofSize;
  }
  if (orders === 0 && units === 0 && waiting.orders > 0) return;
  findings.add('waiting', `Sale ${quote(saleId)}: its counts of waiting orders and units do not add up`);
}

export const saleAudit = subjectAudit({
  counts: ['sales', 'codes'],

  async scan(audit) {
    const { source, snapshot, findings, checked } = audit;
    for await (const [entries, lastEvent] of source.scanCounters(sales)) {
      for (const [saleId, stored] of entries) {
        checked.sales++;
        const sale = saleIn(stored);
        if (sale) seeSale(audit, saleId, sale, lastEvent);
        else findings.damaged('Sale', saleId);
        if (sale?.kind === 'codes') await seePool(audit, saleId, sale);
      }
    }
    await source.scan(saleIds, (saleId) => snapshot.saw(indexed, saleId));
    await source.scan(campaigns, (id, limit) => findings.decode('Campaign', id, () => wholeNumber(limit)));
    await scanCodes(audit);
  },

  rollForward(audit, events) {
    for (const [event] of events) {
      applyCodeEvent(audit, event);
      if (event.type !== 'sale.created') continue;
      audit.snapshot.set(existing, event.saleId, '0');
      audit.snapshot.set(indexed, event.saleId);
    }
  },

  reconcile(audit, partition) {
    partition.each(existing, (saleId, takings) => {
      const [amount, currency] = takings.split('\t');
      audit.ledger.expected(indexed, saleId);
      enterTakings(audit, Number(amount), currency);
    });
    reconcileCodes(audit, partition);
  },
});
