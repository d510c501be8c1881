import { hash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import { limits } from '../contract/limits.js';
import type { Page } from '../contract/reads.js';
import { readInfo } from '../redis/info.js';
import { luaBeside } from '../redis/lua.js';
import { badCursor, pageOf, readCursor, writeCursor } from './paging.js';
import { pairsIn, type ScanReply } from './walk.js';

/*
 * Pages of a set or a hash, which have no order. One that a single call can read is paged in the order of its ids.
 * A longer one is scanned. A scan misses nothing that stays, but it cannot stop at a chosen element, and it goes
 * back a little when the table shrinks. So its cursor carries a mark of each id that was given last.
 */

const SCAN_STEPS = luaBeside(import.meta.url, 'scan-steps');

const MARK_LENGTH = 8;
const MARKS_KEPT = 100;
/** For what the first step may find again. */
const SPARE = 32;

export type Entry = [id: string, value: string];

interface Position {
  /** Ids up to this one were given in order. */
  after: string;
  /** Redis's cursor, and a mark of the server that gave it. */
  scan: string;
  server: string;
  marks: string;
}

const markOf = (text: string) => hash('sha256', text, 'base64url').slice(0, MARK_LENGTH);

export const byId = ([a]: Entry, [b]: Entry) => (a < b ? -1 : 1);

function positionIn(kind: string, cursor: string | null | undefined): Position {
  const text = readCursor(kind, cursor) ?? '\t0\t\t';
  const [, after = '', scan, server = '', marks = ''] = /^([^\t]*)\t(\d{1,19})\t([\w-]*)\t([\w-]*)$/.exec(text) ?? [];
  if (!scan) throw badCursor();
  return { after, scan, server, marks };
}

const cursorAt = (kind: string, { after, scan, server, marks }: Position) =>
  writeCursor(kind, [after, scan, server, marks].join('\t'));

/** `kind` tells this list's cursors from those of other reads. */
export async function readUnordered(
  redis: Redis,
  [command, key]: [command: 'SSCAN' | 'HSCAN', key: string],
  kind: string,
  { cursor, limit }: { cursor?: string | null | undefined; limit: number },
): Promise<Page<Entry>> {
  const from = positionIn(kind, cursor);
  const scanning = from.server !== '';
  const wanted = (scanning ? limit : limits.pageItems) + SPARE;
  const replies = await redis.eval(SCAN_STEPS, 1, key, command, from.scan, command === 'HSCAN' ? 2 * wanted : wanted);
  const steps = (replies as ScanReply[]).map(([next, flat]): Step => {
    const entries = command === 'HSCAN' ? pairsIn(flat) : flat.map((id): Entry => [id, '']);
    return { next, entries: entries.filter(([id]) => id > from.after) };
  });

  // Redis gives a small table in one piece, whatever the cursor: that is also how a list that was made anew shows.
  const whole = steps.at(-1)!.next === '0' && (!scanning || steps[0]!.entries.length > MARKS_KEPT);
  if (whole) {
    const sorted = steps.flatMap(({ entries }) => entries).sort(byId);
    return pageOf(sorted, limit, ([after]) => cursorAt(kind, { after, scan: '0', server: '', marks: '' }));
  }

  const server = markOf((await readInfo(redis, 'server')).run_id ?? '');
  if (scanning && server !== from.server) {
    throw new StockadeError(
      'cursor_expired',
      'Redis has restarted or failed over since this cursor: read from the start',
    );
  }
  const { items, to } = takeFrom(steps, { ...from, server }, limit);
  return { items, cursor: to ? cursorAt(kind, to) : null };
}

interface Step {
  next: string;
  entries: Entry[];
}

/** A page that ends within a step leaves the cursor before that step, and the marks skip what it has given. */
function takeFrom(steps: Step[], from: Position, limit: number): { items: Entry[]; to?: Position } {
  const marks = new Set(from.marks.match(new RegExp(`.{${MARK_LENGTH}}`, 'g')));
  const items: Entry[] = [];
  let { scan } = from;
  const here = () => ({ items, to: { ...from, scan, marks: [...marks].slice(-MARKS_KEPT).join('') } });
  for (const { next, entries } of steps) {
    for (const entry of entries) {
      const mark = markOf(entry[0]);
      if (marks.has(mark)) continue;
      if (items.length === limit) return here();
      marks.add(mark);
      items.push(entry);
    }
    scan = next;
  }
  return scan === '0' ? { items } : here();
}
