import { type Audit, fact, quote } from '../../store/audit/declare.js';
import type { Partition } from '../../store/audit/snapshot.js';
import { pair } from '../../store/codecs.js';
import { ordersBySale, parseListed, pastPosition } from './by-sale.js';
import type { Order } from './order.js';
import { orderIdAt } from './tables.js';

const ENTRIES_PER_READ = 128;

/* By sale and field. Orders are read before the lists, and leave them only when pruned, so no event matters. */
const ofSale = fact();
const inList = fact();

export function seeOrderOfSales({ snapshot }: Audit, field: string, { lines }: Order): void {
  for (const { saleId } of lines) snapshot.saw(ofSale, pair(saleId, field));
}

/** By position, since a prune that is ending rewrites entries, and a scan could miss those. */
export async function scanSaleLists({ source, snapshot, findings }: Audit): Promise<void> {
  const key = ordersBySale.key(source.keys);
  for (const end of ['0', '-1']) {
    const [entry = '', score = '0'] = await source.redis.zrange(key, end, end, 'WITHSCORES');
    if (score !== '0') return findings.damaged('The order list of sale', parseListed(entry).saleId);
  }
  for (let from = '-'; ;) {
    const entries = await source.redis.zrangebylex(key, from, '+', 'LIMIT', 0, ENTRIES_PER_READ);
    for (const { saleId, position, fields } of entries.map(parseListed)) {
      for (const field of fields) snapshot.saw(inList, pair(saleId, field));
      from = `(${pastPosition(saleId, position)}`;
    }
    source.onPage?.();
    if (entries.length < ENTRIES_PER_READ) return;
  }
}

export function reconcileSaleLists({ findings }: Audit, partition: Partition): void {
  partition.each(ofSale, (key) => {
    if (partition.of(inList).has(key)) return;
    const [saleId, field = ''] = key.split('\t');
    findings.add('orders', `The order list of sale ${quote(saleId)} lacks order ${quote(orderIdAt(field))}`);
  });
}
