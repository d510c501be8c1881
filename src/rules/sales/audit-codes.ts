import { hash } from 'node:crypto';
import type { ShopEvent } from '../../contract/events.js';
import { readAtOnce } from '../../store/at-once.js';
import { type Audit, counter, fact, firstOf, quote } from '../../store/audit/declare.js';
import type { Partition } from '../../store/audit/snapshot.js';
import { asList, pair, wholeNumber } from '../../store/codecs.js';
import { saleIn } from './audit-values.js';
import { addedTo, codePool, codePositions, CODES_PER_PAGE, issuedTo } from './codes.js';
import { type Sale, sales } from './tables.js';

const POOL_PAGES_PER_READ = 31;

/* By sale and position. */
const codeAt = fact();
/** Where the pool has a gap, which is right only if the code was removed. */
const gapAt = fact();
/** What is wrong with the pool, unless the code was removed while it was being checked. */
const faultAt = fact();

export const codeCount = counter('codes', ([id]) => `Sale ${quote(id)}: stock`, 'its count of codes');

/** Every unissued position must hold the code that was added there. */
export async function seePool({ source, snapshot }: Audit, saleId: string, sale: Sale): Promise<void> {
  const { keys } = source;
  for (let from = issuedTo(sale); from < addedTo(sale);) {
    const firstPage = Math.floor(from / CODES_PER_PAGE);
    const to = Math.min((firstPage + POOL_PAGES_PER_READ) * CODES_PER_PAGE, addedTo(sale));
    const length = Math.ceil(to / CODES_PER_PAGE) - firstPage;
    const fields = Array.from({ length }, (_, i) => pair(saleId, firstPage + i));
    // Pages go as their codes are issued, so they are read together with how many have been.
    const [stored, storedPages] = await readAtOnce<[string | null, (string | null)[]]>(
      source.redis,
      ['HGET', sales.key(keys), saleId],
      ['HMGET', codePool.key(keys), ...fields],
    );
    const pages = storedPages.map((page) => (page === null ? [] : asList.decode(page)));
    const codes = pages.flat().map((code) => pair(saleId, code));
    const positions = await source.lookUp(codePositions, codes);

    for (from = Math.max(from, issuedTo(saleIn(stored) ?? sale)); from < to; from++) {
      const code = pages[Math.floor(from / CODES_PER_PAGE) - firstPage]![from % CODES_PER_PAGE];
      const key = pair(saleId, from);
      // A damaged stock could send it on for ever.
      if (code === undefined) return snapshot.saw(faultAt, key, 'is lost');
      if (code === '') snapshot.saw(gapAt, key);
      else if (positions.get(pair(saleId, code)) !== String(from))
        snapshot.saw(faultAt, key, 'is not the one that was added there');
    }
  }
}

export function scanCodes({ source, snapshot, findings, checked }: Audit<'codes'>): Promise<void> {
  return source.scan(codePositions, (field, stored) => {
    checked.codes++;
    const saleId = field.includes('\t') ? firstOf(field) : '';
    const position = findings.decode('A code of sale', saleId, () => wholeNumber(stored));
    // A little of its hash tells two codes apart, and keeps the code itself off the disk.
    if (position !== undefined)
      snapshot.saw(codeAt, pair(saleId, position), hash('sha256', field, 'base64').slice(0, 5));
  });
}

export function applyCodeEvent({ snapshot }: Audit, event: ShopEvent): void {
  if (event.type === 'codes.added') {
    const { saleId, stock, count, removed = 0 } = event;
    for (let back = count; back > 0; back--) snapshot.set(codeAt, pair(saleId, stock + removed - back));
    snapshot.moved(codeCount, saleId, count, event);
  } else if (event.type === 'codes.removed') {
    const { saleId, positions } = event;
    for (const at of positions) for (const kind of [codeAt, faultAt]) snapshot.set(kind, pair(saleId, at), null);
    snapshot.moved(codeCount, saleId, -positions.length, event);
  }
}

export function reconcileCodes({ ledger, findings }: Audit, partition: Partition): void {
  const report = (key: string, problem: string) => {
    const [saleId, position] = key.split('\t');
    findings.add('codes', `Sale ${quote(saleId)}: the unissued code at position ${position} ${problem}`);
  };
  partition.each(faultAt, report);
  for (const [key, { length }] of partition.of(codeAt)) {
    const [saleId = '', position] = key.split('\t');
    ledger.expected(codeCount, saleId, length);
    if (length > 1) findings.add('codes', `Sale ${quote(saleId)} has ${length} codes at position ${position}`);
    if (partition.of(gapAt).has(key)) report(key, 'is lost');
  }
}
