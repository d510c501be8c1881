import { readAtOnce } from '../../store/at-once.js';
import { type Audit, fact, firstOf, quote } from '../../store/audit/declare.js';
import type { Partition } from '../../store/audit/snapshot.js';
import { pair } from '../../store/codecs.js';
import { lexRange } from '../../store/sorted-index.js';
import { scanPages } from '../../store/walk.js';
import { deadlines, parseDeadline } from '../due.js';
import type { Order } from '../orders/order.js';
import { orderIdAt, orderIn } from '../orders/tables.js';
import { quotaIn } from '../quotas/audit.js';
import { quotas } from '../quotas/tables.js';
import { lookUpSales, saleIn } from '../sales/audit-values.js';
import { NO_QUOTAS, type Sale, sales } from '../sales/tables.js';
import { entriesOfWaiting, unrankedQueueOf, waitingOrders } from './entries.js';
import { CLOSING, closingEntries } from './list.js';

/* By sale and order: the field and record of an order that waits, and its entries in the list. */
const waits = fact();
const queued = fact();

const keyOf = ({ lines, orderId }: Order) => pair(lines[0]?.saleId ?? '', orderId);
const saleOfEntry = (entry: string) => firstOf(entry).split('\x1f', 1)[0]!;

export const seeWaiting = ({ snapshot }: Audit, field: string, order: Order, record: string) =>
  snapshot.saw(waits, keyOf(order), pair(field, record));

/** An order that has joined or left the list during the scans may have been met on one side only. */
export function skipWaiting({ snapshot }: Audit, order: Order): void {
  for (const kind of [waits, queued]) snapshot.set(kind, keyOf(order), null);
}

/** A draw moves entries without events, and one scan could miss them in both places. So the unranked come first. */
async function scanEntries({ source, snapshot, findings }: Audit): Promise<void> {
  for (const unranked of [true, false]) {
    await source.scan(waitingOrders, (entry, score) => {
      const [saleId, [queue, , field = '']] = [saleOfEntry(entry), entry.split('\t', 3)];
      if ((queue === unrankedQueueOf(saleId)) !== unranked) return;
      if (score === '0') snapshot.saw(queued, pair(saleId, orderIdAt(field)), entry);
      else findings.damaged('The waiting list of sale', saleId);
    });
  }
}

/*
 * Whether a sale has a list is also written in its quotas and among the deadlines. No event says so, and each pair
 * is therefore read in one step.
 */

async function checkQuotaKnows({ source: { redis, keys }, findings }: Audit, quotaId: string, saleId: string) {
  const [storedSale, storedQuota] = await readAtOnce<[string | null, string | null]>(
    redis,
    ['HGET', sales.key(keys), saleId],
    ['HGET', quotas.key(keys), quotaId],
  );
  const [sale, quota] = [saleIn(storedSale), quotaIn(storedQuota)];
  if (!quota)
    return findings.add('quotas', `Sale ${quote(saleId)} has quota ${quote(quotaId)}, which is missing or damaged`);
  const surplus = quota.waitingSales.filter((id) => id === saleId).length - (sale?.waiting ? 1 : 0);
  if (surplus === 0) return;
  const problem = surplus > 0 ? 'has a stray entry for' : 'does not know of';
  findings.add('waiting', `Quota ${quote(quotaId)} ${problem} the waiting list of sale ${quote(saleId)}`);
}

async function checkClosing({ source: { redis, keys }, findings }: Audit, entry: string) {
  const { id: saleId } = parseDeadline(entry);
  const [stored, score] = await readAtOnce<[string | null, string | null]>(
    redis,
    ['HGET', sales.key(keys), saleId],
    ['ZSCORE', deadlines.key(keys), entry],
  );
  const sale = saleIn(stored);
  if ((score !== null) === (sale !== undefined && closingEntries(saleId, sale).includes(entry))) return;
  const problem = score === null ? 'lacks an' : 'has a stray';
  findings.add('waiting', `The index of deadlines ${problem} entry for the waiting list of sale ${quote(saleId)}`);
}

async function checkSale(audit: Audit, saleId: string, sale: Sale): Promise<void> {
  const { redis, keys } = audit.source;
  for (const quotaId of sale.quotaIds ?? NO_QUOTAS) await checkQuotaKnows(audit, quotaId, saleId);
  for (const entry of closingEntries(saleId, sale)) await checkClosing(audit, entry);
  if (!sale.draw || sale.draw.ranking) return;
  const left = await redis.zrangebylex(waitingOrders.key(keys), ...lexRange(unrankedQueueOf(saleId)), 'LIMIT', 0, 1);
  if (left.length > 0) audit.findings.add('waiting', `The draw of sale ${quote(saleId)} left entries unranked`);
}

export async function scanWaiting(audit: Audit): Promise<void> {
  const { source } = audit;
  await scanEntries(audit);
  for await (const [entries] of source.scanCounters(sales)) {
    const found = [...entries].map(([saleId, stored]) => [saleId, saleIn(stored)] as const);
    await Promise.all(found.flatMap(([saleId, sale]) => (sale ? checkSale(audit, saleId, sale) : [])));
  }
  for await (const [entries] of source.scanCounters(quotas)) {
    for (const [quotaId, stored] of entries) {
      const named = quotaIn(stored)?.waitingSales ?? [];
      const found = await lookUpSales(audit, [...named]);
      for (const saleId of named.filter((id) => !found.get(id)?.quotaIds?.includes(quotaId))) {
        audit.findings.add('waiting', `Quota ${quote(quotaId)} names sale ${quote(saleId)}, which is not in it`);
      }
    }
  }
  const key = deadlines.key(source.keys);
  const pages = scanPages((cursor, count) =>
    source.redis.zscan(key, cursor, 'MATCH', `*\t${CLOSING}\t*`, 'COUNT', count),
  );
  for await (const [, flat] of pages) {
    await Promise.all(flat.filter((_, i) => i % 2 === 0).map((entry) => checkClosing(audit, entry)));
  }
}

export async function reconcileWaiting(audit: Audit, partition: Partition): Promise<void> {
  const report = (key: string, problem: string) => {
    const [saleId, orderId] = key.split('\t');
    audit.findings.add('waiting', `The waiting list of sale ${quote(saleId)} ${problem} order ${quote(orderId)}`);
  };
  const waiting = partition.of(waits);
  for (const key of partition.of(queued).keys()) if (!waiting.has(key)) report(key, 'has a stray entry for');

  const found = await lookUpSales(audit, [...waiting.keys()].map(firstOf));
  for (const [key, [value = '']] of waiting) {
    const [sale, field, entries] = [found.get(firstOf(key)), firstOf(value), partition.of(queued).get(key)];
    if (!entries) report(key, 'lacks');
    if (!entries || !sale) continue;
    // It may have been met before the draw.
    const ranking = { ...sale, draw: sale.draw && { ...sale.draw, ranking: true } };
    const right = entriesOfWaiting(orderIn(field, value.slice(field.length + 1))!, field, ranking);
    if (entries.some((entry) => !right.includes(entry))) report(key, 'has the wrong place for');
  }
}
