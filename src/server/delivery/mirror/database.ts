import { once } from 'node:events';
import pg from 'pg';
import { messageOf } from '../../../contract/errors.js';
import { numberOf, START } from '../../../store/cursors.js';
import { erase } from './erase.js';
import type { Rows } from './rows.js';
import { migrate } from './schema.js';
import { MOVE, REWIND, TAKE_IN } from './statements.js';
import { transaction } from './transaction.js';

const TIMEOUT_MS = { connect: 5_000, page: 30_000, wholeTables: 60 * 60 * 1000 };

export interface Position {
  /** The last event that the tables have. */
  cursor: string;
  /** Where the journal ended when orders were last copied from Redis, if they were. */
  copiedAt: string | null;
}

/** One shop's rows, on one connection that ends with `signal`. */
export class Database {
  private readonly client: pg.Client;
  private lost: Error | undefined;
  position: Position = { cursor: START, copiedAt: null };

  constructor(
    url: string,
    private readonly shop: string,
    signal: AbortSignal,
  ) {
    this.client = new pg.Client({
      connectionString: url,
      fallback_application_name: 'stockade',
      connectionTimeoutMillis: TIMEOUT_MS.connect,
      query_timeout: TIMEOUT_MS.page,
      keepAlive: true,
      keepAliveInitialDelayMillis: TIMEOUT_MS.page,
    });
    this.client.on('error', (error) => (this.lost ??= error));
    signal.addEventListener('abort', () => void this.client.end());
  }

  open(): Promise<void> {
    return this.explained(async () => {
      // A client that is ended while it connects never settles that promise.
      await Promise.race([this.client.connect(), once(this.client, 'end')]);
      await migrate(this.client);
      await this.query('insert into stockade.cursors (shop, cursor) values ($1, $2) on conflict do nothing', [START]);
      const sql = 'select cursor, copied_at as "copiedAt" from stockade.cursors where shop = $1';
      this.position = (await this.query<Position>(sql))[0]!;
    });
  }

  /** Throws if the tables are no longer where this connection left them. */
  check(): Promise<void> {
    return this.explained(async () => {
      const sql = 'select from stockade.cursors where shop = $1 and cursor = $2';
      this.requireRow(await this.query(sql, [this.position.cursor]));
    });
  }

  write({ json, erased }: Rows, to: Partial<Position>): Promise<void> {
    const takeIn = () => this.moveBy(TAKE_IN, to, json);
    if (erased.length === 0) return this.explained(takeIn);
    return this.inTransaction(async () => {
      await takeIn();
      for (const users of erased) await erase((sql, values) => this.patiently(sql, values), this.shop, users);
    });
  }

  move(to: Partial<Position>): Promise<void> {
    return this.explained(() => this.moveBy(MOVE, to));
  }

  rewind(cursor: string): Promise<void> {
    return this.inTransaction(async () => {
      await this.moveBy(MOVE, { cursor, copiedAt: null });
      await this.patiently(REWIND, [this.shop, numberOf(cursor)]);
    });
  }

  /** The cursor of the last event here whose number is no higher. */
  cursorAt(number: number): Promise<string> {
    return this.explained(async () => {
      const sql = 'select cursor from stockade.events where shop = $1 and number <= $2 order by number desc limit 1';
      return (await this.query<{ cursor: string }>(sql, [number]))[0]?.cursor ?? START;
    });
  }

  private async moveBy(sql: string, to: Partial<Position>, ...values: unknown[]): Promise<void> {
    const next = { ...this.position, ...to };
    this.requireRow(await this.query(sql, [this.position.cursor, next.cursor, next.copiedAt, ...values]));
    this.position = next;
  }

  private inTransaction(work: () => Promise<void>): Promise<void> {
    return this.explained(() => transaction(this.client, work));
  }

  private requireRow(rows: unknown[]): void {
    if (rows.length === 0) throw new Error("The shop's cursor was moved by another process, or by a restore");
  }

  /** The shop comes before `values`. */
  private async query<Row extends object>(sql: string, values: unknown[] = []): Promise<Row[]> {
    return (await this.client.query<Row>(sql, [this.shop, ...values])).rows;
  }

  /** For a statement that reads whole tables. */
  private async patiently(text: string, values: unknown[] = []): Promise<object[]> {
    const config = { text, values, query_timeout: TIMEOUT_MS.wholeTables };
    return (await this.client.query<object>(config)).rows;
  }

  private explained<T>(work: () => Promise<T>): Promise<T> {
    return work().catch((error: unknown) => Promise.reject(new Error(`PostgreSQL: ${messageOf(this.lost ?? error)}`)));
  }
}
