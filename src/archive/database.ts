import { randomUUID } from 'node:crypto';
import pg from 'pg';
import type { ArchivePosition, ArchiveQuery, ArchiveSource, Cell } from '../contract/archive.js';
import { messageOf, StockadeError } from '../contract/errors.js';
import { CannotMigrate, migrate } from '../postgres/migrate.js';
import { type Query, TIMEOUT_MS, transaction } from '../postgres/transaction.js';
import * as sql from './sql.js';

const CONNECT_MS = 3_000;
const READ_MS = 3_000;
/** Moves have connections of their own, so that they never keep a read waiting. */
const CONNECTIONS = { reads: 6, writes: 2 };
const READS = { asc: sql.read('asc'), desc: sql.read('desc') };
/** A planner without statistics of a new table would otherwise read all of it, or compile each query. */
const BY_INDEX = 'set local enable_seqscan = off; set local enable_bitmapscan = off; set local jit = off';

/** By their keys, with null for one that is deleted. */
export type Cells = Map<string, string | null>;

/** The database answers, and cannot serve the shop. Waiting will not help. */
export class UnfitArchive extends StockadeError {
  constructor(message: string) {
    super('unavailable', message);
  }
}

/** PostgreSQL's codes for a wrong password, a database that does not exist, and a right that is lacking. */
const REFUSED = /^(28|3D000|42501)/;

const TEXT_OID = 25;

/** A `text[]` in PostgreSQL's binary form. Any other form costs both sides more to escape than to store. */
function textArray(given: Iterable<string | null>): Buffer {
  const texts = [...given];
  const header = { dimensions: 1, hasNulls: 1, type: TEXT_OID, length: texts.length, firstIndex: 1 };
  const bytes = Buffer.allocUnsafe(texts.reduce((sum, text) => sum + 4 + Buffer.byteLength(text ?? ''), 20));
  let at = Object.values(header).reduce((at, value) => bytes.writeInt32BE(value, at), 0);
  for (const text of texts) {
    const length = text === null ? -1 : bytes.write(text, at + 4);
    at = bytes.writeInt32BE(length, at) + Math.max(length, 0);
  }
  return bytes;
}

/** The archives of any number of shops. It connects when it is used, and lets a process end while it is not. */
export class ArchiveDatabase implements ArchiveSource {
  /** For messages, and so without the password. */
  readonly where: string;
  /** Whether its last use got no answer. */
  isAway = false;
  private readonly pools: Record<keyof typeof CONNECTIONS, pg.Pool>;
  private migrated: Promise<void> | undefined;

  /** If it `needsFsync`, it writes nothing to a server that could lose a commit which it has acknowledged. */
  constructor(
    connectionString: string,
    private readonly needsFsync = false,
  ) {
    const { host, port, database } = new pg.Client(connectionString);
    this.where = `${host}:${port}/${database}`;
    const poolOf = (max: number) =>
      new pg.Pool({
        connectionString,
        max,
        fallback_application_name: 'stockade-archive',
        connectionTimeoutMillis: CONNECT_MS,
        query_timeout: CONNECT_MS,
        keepAlive: true,
        allowExitOnIdle: true,
      })
        // Whoever uses the connection next meets the error.
        .on('connect', (client) => client.on('error', () => undefined))
        .on('error', () => undefined);
    this.pools = { reads: poolOf(CONNECTIONS.reads), writes: poolOf(CONNECTIONS.writes) };
  }

  async read({ position, ranges, backwards, bytes }: ArchiveQuery): Promise<Cell[][]> {
    type Found = { place: number | null; key: string; value: string };
    const columns = [0, 1, 2].map((i) => ranges.map((range) => range[i]));
    const rows = await this.run(
      async (query) => {
        const rows = await query<Found>(READS[backwards ? 'desc' : 'asc'], [position.tag, ...columns, bytes]);
        if (rows.length === 0) throw await this.misfit(query, position);
        return rows;
      },
      READ_MS,
      'reads',
    );
    const cells = ranges.map((): Cell[] => []);
    let room = bytes;
    for (const { place, key, value } of rows) {
      if (place === null) continue;
      cells[place - 1]!.push([key, value]);
      if ((room -= Buffer.byteLength(value)) <= 0) return cells.slice(0, place);
    }
    return cells;
  }

  /** Throws unless the database has everything up to a position. */
  async check(position: ArchivePosition): Promise<void> {
    await this.read({ position, ranges: [], bytes: 1 });
  }

  /** Throws if the server is away or unfit. Its settings may change, so each write checks them again. */
  async checkServer(): Promise<void> {
    await this.run(async (query) => this.checkFsync((await query<{ fsync: string }>('show fsync'))[0]!.fsync));
  }

  /** Deletes every copy of an archive. */
  async delete(archiveId: string): Promise<void> {
    await this.run((query) => query(sql.DELETE_SHOPS, [archiveId, 0]), TIMEOUT_MS.long);
  }

  /** Begins an empty archive. */
  add(shop: string): Promise<ArchivePosition> {
    const position = { archiveId: randomUUID(), tag: randomUUID(), number: 0 };
    return this.run(async (query) => {
      const [added] = await query<{ id: number }>(sql.ADD_SHOP, [position.archiveId, shop]);
      await query(sql.ADD_FIRST_MOVE, [added!.id, position.tag]);
      await this.lock(query, position);
      return position;
    });
  }

  /**
   * Makes the move of a tag, durably, unless it has been made. So making it without cells settles whether an earlier
   * try has come in, and keeps one that is late out. No erasure changes the archive between `cellsOf` and the commit.
   * `overwritten` are keys whose earlier versions get the new value.
   */
  addMove(after: ArchivePosition, tag: string, cellsOf?: () => Promise<Cells>, overwritten: string[] = []) {
    return this.within(after, async (query, shop) => {
      const [made] = await query<{ shop: number; number: string }>(sql.MOVE, [tag]);
      if (made?.shop === shop) return { number: Number(made.number), isNew: false };
      const { number } = (await query<{ number: number }>(sql.ADD_MOVE, [after.tag, tag]))[0]!;
      const cells = await cellsOf?.();
      if (cells?.size) await query(sql.ADD_CELLS, [shop, number, textArray(cells.keys()), textArray(cells.values())]);
      if (overwritten.length > 0) await query(sql.OVERWRITE, [tag, overwritten]);
      return { number, isNew: true };
    });
  }

  /** Runs a transaction on the archive of a position, given its id in this database. No move is made meanwhile. */
  within<T>(position: ArchivePosition, work: (query: Query, shop: number) => Promise<T>, timeoutMs?: number) {
    return this.run(async (query) => work(query, await this.lock(query, position)), timeoutMs);
  }

  async run<T>(work: (query: Query) => Promise<T>, timeoutMs = TIMEOUT_MS.usual, pool: 'reads' | 'writes' = 'writes') {
    try {
      await (this.migrated ??= this.migrate());
      const result = await this.transact(work, timeoutMs, pool);
      this.isAway = false;
      return result;
    } catch (error) {
      if (error instanceof UnfitArchive) this.isAway = false;
      if (error instanceof StockadeError) throw error;
      const { code = '' } = error as { code?: string };
      // The tables are gone. Once they are made again, the next use can report the archive as missing.
      if (code === '42P01' || code === '3F000') this.migrated = undefined;
      this.isAway = !REFUSED.test(code);
      if (!this.isAway) throw new UnfitArchive(`The archive at ${this.where} refuses: ${messageOf(error)}`);
      throw new StockadeError('unavailable', `The archive at ${this.where} is away: ${messageOf(error)}`);
    }
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.pools).flatMap((pool) => (pool.ending ? [] : pool.end())));
  }

  /** Makes the transaction durable and the archive's only writer. Resolves with the archive's id in this database. */
  private async lock(query: Query, position: ArchivePosition): Promise<number> {
    const [shop] = await query<{ id: number; fsync: string }>(sql.LOCK_SHOP, [position.tag]);
    if (!shop) throw await this.misfit(query, position);
    this.checkFsync(shop.fsync);
    return shop.id;
  }

  private checkFsync(setting: string): void {
    if (!this.needsFsync || setting !== 'off') return;
    const remedy = 'turn it on, or accept that with STOCKADE_DURABILITY=relaxed';
    throw new UnfitArchive(`PostgreSQL at ${this.where} has fsync off, and could lose orders: ${remedy}`);
  }

  private async migrate(): Promise<void> {
    try {
      while (!(await this.transact((query) => migrate(query, sql.SCHEMA), TIMEOUT_MS.usual, 'writes')));
    } catch (error) {
      this.migrated = undefined;
      throw error instanceof CannotMigrate ? new UnfitArchive(error.message) : error;
    }
  }

  private async transact<T>(work: (query: Query) => Promise<T>, timeoutMs: number, pool: 'reads' | 'writes') {
    const client = await this.pools[pool].connect();
    try {
      const result = await transaction(client, timeoutMs, work, BY_INDEX);
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  /** Why the database lacks a position. */
  private async misfit(query: Query, { archiveId, number }: ArchivePosition): Promise<UnfitArchive> {
    const { first, last } = (await query<{ first: number | null; last: number }>(sql.SPAN, [archiveId]))[0]!;
    const others = await query('select from stockade_archive.shops limit 1');
    const ours = 'Give STOCKADE_ARCHIVE_URL the database that the shop was archived to, or restore that';
    const why =
      first === null
        ? `is ${others.length > 0 ? 'foreign: it has only other shops' : 'missing: the database is empty'}. ${ours}`
        : number < first
          ? `was compacted at move ${first}, and Redis is from move ${number}. Restore a backup of it from before that`
          : last < number
            ? `is older than the shop: it ends with move ${last}, and Redis has made ${number}. Restore a later backup of it, or an earlier one of Redis`
            : `is foreign: another copy of the shop made its move ${number}. ${ours}`;
    return new UnfitArchive(`The archive at ${this.where} ${why}`);
  }
}
