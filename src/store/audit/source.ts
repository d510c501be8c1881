import type { Redis } from 'ioredis';
import { StockadeError } from '../../contract/errors.js';
import type { Keys } from '../../contract/names.js';
import { readAtOnce } from '../at-once.js';
import { numberOf, START } from '../cursors.js';
import type { Stored } from '../declare.js';
import { formatProblem, lastEventOf } from '../head.js';
import { lastCursorIn, parseEntry, type StoredEntry } from '../journal.js';
import { prunedIdBuckets, SIZE } from '../pruned-ids.js';
import { PRUNE_MARKS, totals } from '../totals.js';
import { pairsIn, scanPages, type ScanReply, tablePages } from '../walk.js';
import { auditedTotals } from './declare.js';

const FIELDS_PER_READ = 1_000;

/** What was read so far cannot be reconciled, since a prune changes state without events. */
export class PrunedMeanwhile extends Error {}

/** The audit's reads. Each is bounded, and none writes. */
export class Source {
  private marks: string | undefined;

  constructor(
    readonly redis: Redis,
    readonly keys: Keys,
    readonly onPage?: () => void,
  ) {}

  /** The shop at one moment, as far as single values tell it. */
  async moment() {
    const { keys } = this;
    const names = auditedTotals.map(({ name }) => name);
    const [head, format, revision, [prunedOrders, prunedEvents, ...sums], prunedIds, [lastEntry]] = await readAtOnce<
      [string | null, string | null, string | null, (string | null)[], string | null, StoredEntry[]]
    >(
      this.redis,
      ['GET', keys.head],
      ['GET', keys.format],
      ['GET', keys.revision],
      ['HMGET', totals.key(keys), PRUNE_MARKS.orders, PRUNE_MARKS.events, ...names],
      ['HGET', prunedIdBuckets.key(keys), SIZE],
      ['XREVRANGE', keys.journal, '+', '-', 'COUNT', '1'],
    );
    const problem = formatProblem(format, revision);
    if (problem) throw new StockadeError('unavailable', `The shop ${problem}`);
    const marks = `${prunedOrders} ${prunedEvents} ${prunedIds}`;
    if ((this.marks ??= marks) !== marks) throw new PrunedMeanwhile();
    return {
      head,
      lastEvent: lastEventOf(head),
      journalledTo: lastEntry ? lastCursorIn(parseEntry(lastEntry)) : (prunedEvents ?? START),
      lastPruned: numberOf(prunedEvents ?? START),
      prunedIds,
      totals: new Map(names.map((name, i) => [name, sums[i] ?? '0'])),
    };
  }

  /** Visits each field and value of a hash, or each member and score of a sorted set. */
  async scan(table: Stored, see: (field: string, stored: string) => void): Promise<void> {
    for await (const page of tablePages(this.redis, this.keys, table)) {
      for (const [field, stored] of page) see(field, stored);
      this.onPage?.();
    }
  }

  /** Scans a hash of counters. Each page comes with the number of the last event before it. */
  async *scanCounters(table: Stored): AsyncGenerator<[entries: Iterable<[string, string]>, lastEvent: number]> {
    const pages = scanPages<[string, string[], number]>(async (cursor, count) => {
      const [[next, flat], head] = await readAtOnce<[ScanReply, string | null]>(
        this.redis,
        ['HSCAN', table.key(this.keys), cursor, 'COUNT', String(count)],
        ['GET', this.keys.head],
      );
      return [next, flat, lastEventOf(head)];
    });
    for await (const [, flat, lastEvent] of pages) {
      yield [pairsIn(flat), lastEvent];
      this.onPage?.();
    }
  }

  async lookUp(table: Stored, wanted: Iterable<string>): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    const fields = [...new Set(wanted)];
    for (let from = 0; from < fields.length; from += FIELDS_PER_READ) {
      const values = await this.redis.hmget(table.key(this.keys), ...fields.slice(from, from + FIELDS_PER_READ));
      values.forEach((value, i) => value !== null && found.set(fields[from + i]!, value));
    }
    return found;
  }
}
