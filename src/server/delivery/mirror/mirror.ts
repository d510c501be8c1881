import pg from 'pg';
import { StockadeError } from '../../../contract/errors.js';
import { checkPostgresFiles } from '../../../settings/service.js';
import { archiveStateIn, archiveStateRead } from '../../../store/archive/state.js';
import { numberOf } from '../../../store/cursors.js';
import { earliestCursor, REWIND } from '../../../store/followers.js';
import { parseHead } from '../../../store/head.js';
import type { TableLayout } from '../../../store/layout.js';
import { readAtOnce } from '../../../store/read.js';
import { archivedPages, KeySet, onOneConnection, pairsIn, scanPages } from '../../../store/walk.js';
import { orders } from '../../../tables/orders.js';
import { sales } from '../../../tables/sales.js';
import type { Run } from '../follower.js';
import type { Mirror } from '../shop-followers.js';
import { Database } from './database.js';
import { type Rows, rowsOfEvents, rowsOfOrders, rowsOfSales } from './rows.js';

export function mirrorInto(url: string): Mirror {
  const { host, port, database } = new pg.Client(url);
  return {
    target: `${host}:${port}/${database}`,
    longestPauseMs: 5_000,
    keepsCursor: true,
    remedy: 'If it is the right database, save what you need of those events and run "stockade mirror rewind"',
    async follow(run) {
      checkPostgresFiles(url);
      const database = new Database(url, run.shop, run.signal);
      await database.open();
      await catchUp(run, database);
      await backfill(run, database);
      await takeInEvents(run, database);
    },
  };
}

/** Brings the tables to a cursor that the journal goes on from. PostgreSQL's own cursor counts, wherever it is. */
async function catchUp(run: Run, database: Database): Promise<void> {
  const { feed } = run;
  const rewinds = run.progress === REWIND;
  // The tables know best how far they had got.
  feed.forget();
  const shared = await lastSharedCursor(run, database);
  if (rewinds) await database.rewind(shared);
  if (shared !== database.position.cursor) {
    const lost = `${numberOf(shared) + 1} to ${numberOf(database.position.cursor)}`;
    throw new StockadeError('cursor_diverged', `PostgreSQL has events ${lost}, and the journal does not`);
  }
  const { cursor, copiedAt, backfilledTo } = database.position;
  feed.saw(cursor);
  if (copiedAt) feed.saw(copiedAt);
  await feed.check();

  // From here on no prune takes what is still needed.
  await run.save(cursor, run.progress);
  const earliest = await feed.reader.read(earliestCursor);
  const hasGap = numberOf(cursor) < numberOf(earliest);
  if (hasGap) {
    const gap = `Events ${numberOf(cursor) + 1} to ${numberOf(earliest)} were pruned before the mirror had them`;
    run.log.warn(`${gap}. It copies the sales and the orders that remain, and goes on after those events.`);
  }
  // An earlier version kept no sales, and did not note when the orders that it copied had been confirmed.
  const startsBackfill = backfilledTo === 0;
  if (hasGap || rewinds || (startsBackfill && copiedAt)) {
    await copy(run, database, orders, rowsOfOrders);
    await database.confirmSplits();
  }
  if (hasGap || startsBackfill) await copy(run, database, sales, rowsOfSales);
  if (hasGap) await database.move({ cursor: earliest });
  await run.save(database.position.cursor);
}

async function lastSharedCursor({ feed }: Run, database: Database): Promise<string> {
  if (await feed.holds(database.position.cursor)) return database.position.cursor;
  let [shared, lost] = [0, numberOf(database.position.cursor)];
  while (lost - shared > 1) {
    const middle = Math.floor((shared + lost) / 2);
    if (await feed.holds(await database.cursorAt(middle))) shared = middle;
    else lost = middle;
  }
  return database.cursorAt(shared);
}

async function backfill(run: Run, database: Database): Promise<void> {
  if (database.position.backfilledTo === null) return;
  run.log.info('The mirror works out refunds and times of confirmation from the events that it has');
  while (database.position.backfilledTo !== null) {
    await database.backfill();
    await run.report();
  }
  run.log.info('The mirror has worked out its refunds and times of confirmation');
}

/** Each row of a table as it is now. One that changes meanwhile has an event, which is taken in afterwards. */
async function copy<Row extends object>(
  run: Run,
  database: Database,
  table: TableLayout<Row>,
  rowsOf: (rows: Row[], number: number) => Rows,
): Promise<void> {
  const { feed } = run;
  const same = onOneConnection('The connection to Redis was lost while copying from it');
  const pages = scanPages((from, count) =>
    feed.reader.read(async (redis, keys): Promise<[string, string[], string]> => {
      const [head, page] = await readAtOnce<[string | null, [string, string[]]]>(
        same(redis),
        ['GET', keys.head],
        ['HSCAN', table.key(keys), from, 'COUNT', String(count)],
      );
      return [...page, parseHead(head).cursor];
    }),
  );
  async function write(page: [string, string][], copiedAt: string): Promise<void> {
    const rows = page.map(([id, stored]) => table.decode(id, stored));
    feed.saw(copiedAt);
    await database.write(rowsOf(rows, numberOf(copiedAt)), { copiedAt });
    await run.report();
  }
  const copied = new KeySet();
  for await (const [, flat, copiedAt] of pages) {
    const page = pairsIn(flat);
    if (table.isArchived) for (const [id] of page) copied.add(id);
    await write(page, copiedAt);
  }

  const archived = await feed.reader.read(async (redis, keys) => {
    const [head, stored] = await readAtOnce<(string | null)[]>(same(redis), ['GET', keys.head], archiveStateRead(keys));
    const state = table.isArchived && archiveStateIn(stored ?? null);
    return { pages: state ? archivedPages(redis, state, table) : [], copiedAt: parseHead(head).cursor };
  });
  for await (const page of archived.pages) {
    // The archive may have an earlier version of a row that was in Redis.
    const others = page.filter(([id]) => !copied.has(id));
    await write(others, archived.copiedAt);
  }
}

/** Reads each page while PostgreSQL takes in the one before it. */
async function takeInEvents(run: Run, database: Database): Promise<void> {
  async function read(after: string, atOnce = false) {
    const { items, cursor } = await (atOnce ? run.feed.read(after) : run.feed.next(after, run.signal));
    return { cursor, rows: items.length > 0 ? rowsOfEvents(items) : undefined };
  }
  async function note(cursor: string) {
    await run.save(cursor);
    await run.report();
  }
  let page = await read(database.position.cursor, true);
  let noting = Promise.resolve();
  while (!run.signal.aborted) {
    const { cursor, rows } = page;
    // Redis has the sales without what was erased, even if the events that gave it to them never came here.
    if (rows?.erased.length) await copy(run, database, sales, rowsOfSales);
    const writing = Promise.all([rows ? database.write(rows, { cursor }) : database.check(), noting]);
    // The next write does not wait for the note, and reports its failure.
    const written = writing.then(() => void (noting = note(cursor)).catch(() => undefined));
    [page] = await Promise.all([read(cursor), written]);
  }
}
