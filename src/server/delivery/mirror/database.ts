import { once } from 'node:events';
import { messageOf } from '../../../contract/errors.js';
import { migrate } from '../../../postgres/migrate.js';
import { CLIENT_GRACE_MS, type Query, TIMEOUT_MS, transaction } from '../../../postgres/transaction.js';
import { numberOf, START } from '../../../store/cursors.js';
import { erase } from './erase.js';
import { backfill, takeInDependent } from './history.js';
import { type Rows, storable } from './rows.js';
import { SCHEMA } from './schema.js';
import { CONFIRM_SPLITS, MOVE, REWIND, TAKE_IN, TAKE_IN_SALES } from './statements.js';
import pg from 'pg';

const CONNECT_MS = 5_000;

export interface Position {
  /** The last event that the tables have. */
  cursor: string;
  /** Where the journal ended when orders or sales were last copied from Redis, if they were. */
  copiedAt: string | null;
  /** While refunds and confirmations are being worked out from the events that the tables have: how far that is. */
  backfilledTo: number | null;
}

/** One shop's rows, on one connection that ends with `signal`. */
export class Database {
  private readonly client: pg.Client;
  private lost: Error | undefined;
  position: Position = { cursor: START, copiedAt: null, backfilledTo: null };

  constructor(
    url: string,
    private readonly shop: string,
    signal: AbortSignal,
  ) {
    this.client = new pg.Client({
      connectionString: url,
      fallback_application_name: 'stockade',
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: TIMEOUT_MS.usual + CLIENT_GRACE_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: TIMEOUT_MS.usual,
    });
    this.client.on('error', (error) => (this.lost ??= error));
    signal.addEventListener('abort', () => void this.client.end());
  }

  async open(): Promise<void> {
    // A client that is ended while it connects never settles that promise.
    await this.explained(Promise.race([this.client.connect(), once(this.client, 'end')]));
    while (!(await this.run((query) => migrate(query, SCHEMA), TIMEOUT_MS.long)));
    await this.run(async (query) => {
      const { shop } = this;
      const adding = 'insert into stockade.cursors (shop, cursor, backfilled_to) values ($1, $2, null)';
      await query(`${adding} on conflict do nothing`, [shop, START]);
      const sql = `select cursor, copied_at as "copiedAt", backfilled_to::float8 as "backfilledTo"
        from stockade.cursors where shop = $1`;
      this.position = (await query<Position>(sql, [shop]))[0]!;
    });
  }

  /** Throws if the tables are no longer where this connection left them. */
  check(): Promise<void> {
    const sql = 'select from stockade.cursors where shop = $1 and cursor = $2';
    return this.run(async (query) => this.requireRow(await query(sql, [this.shop, this.position.cursor])));
  }

  write({ json, sales, dependent, erased }: Rows, to: Partial<Position>): Promise<void> {
    const timeoutMs = erased.length > 0 ? TIMEOUT_MS.long : TIMEOUT_MS.usual;
    return this.run(async (query) => {
      await this.moveBy(query, TAKE_IN, to, json);
      if (sales.length > 0) await query(TAKE_IN_SALES, [this.shop, storable(sales)]);
      await takeInDependent(query, this.shop, dependent);
      for (const users of erased) await erase(query, this.shop, users);
    }, timeoutMs);
  }

  move(to: Partial<Position>): Promise<void> {
    return this.run((query) => this.moveBy(query, MOVE, to));
  }

  /** Takes one step. */
  backfill(): Promise<void> {
    return this.run(async (query) => {
      // Locks the cursor first, as every other writer does.
      await this.moveBy(query, MOVE, {});
      await this.moveBy(query, MOVE, { backfilledTo: await backfill(query, this.shop, this.position.backfilledTo!) });
    });
  }

  /** For orders that were copied from Redis, in any order and without the events of their splits. */
  confirmSplits(): Promise<void> {
    return this.run(async (query) => {
      await this.moveBy(query, MOVE, {});
      while ((await query(CONFIRM_SPLITS, [this.shop])).length > 0);
    }, TIMEOUT_MS.long);
  }

  /** An order that goes may have been confirmed by an event that stays, so a backfill follows. */
  rewind(cursor: string): Promise<void> {
    return this.run(async (query) => {
      await this.moveBy(query, MOVE, { cursor, copiedAt: null, backfilledTo: 0 });
      await query(REWIND, [this.shop, numberOf(cursor)]);
    }, TIMEOUT_MS.long);
  }

  /** The cursor of the last event here whose number is no higher. */
  async cursorAt(number: number): Promise<string> {
    const sql = 'select cursor from stockade.events where shop = $1 and number <= $2 order by number desc limit 1';
    const [last] = await this.run((query) => query<{ cursor: string }>(sql, [this.shop, number]));
    return last?.cursor ?? START;
  }

  private async moveBy(query: Query, sql: string, to: Partial<Position>, ...values: unknown[]): Promise<void> {
    const next = { ...this.position, ...to };
    const [from, onto] = [this.position, next].map(({ cursor, backfilledTo }) => [cursor, backfilledTo]);
    this.requireRow(await query(sql, [this.shop, ...from!, ...onto!, next.copiedAt, ...values]));
    this.position = next;
  }

  private requireRow(rows: unknown[]): void {
    if (rows.length === 0) throw new Error("The shop's cursor was moved by another process, or by a restore");
  }

  private run<T>(work: (query: Query) => Promise<T>, timeoutMs = TIMEOUT_MS.usual): Promise<T> {
    return this.explained(transaction(this.client, timeoutMs, work));
  }

  private explained<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => Promise.reject(new Error(`PostgreSQL: ${messageOf(this.lost ?? error)}`)));
  }
}
