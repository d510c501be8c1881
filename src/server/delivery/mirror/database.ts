import pg from 'pg';
import { messageOf } from '../../../contract/errors.js';
import { numberOf, START } from '../../../store/cursors.js';
import type { Rows } from './rows.js';
import { migrate } from './schema.js';
import { DELETE_LINES, ERASE, INSERT_EVENTS, INSERT_LINES, REWIND, SAVE_ORDERS } from './statements.js';
import { transaction } from './transaction.js';

/** An erasure or a rewind reads whole tables. */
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
      await this.client.connect();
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

  write({ events, orders, lines, erased = [] }: Rows, to: Partial<Position>): Promise<void> {
    return this.move(to, async () => {
      if (events) await this.query(INSERT_EVENTS, [events]);
      const existed = await this.query<{ order_id: string }>(SAVE_ORDERS, [orders]);
      if (existed.length > 0) await this.query(DELETE_LINES, [existed.map(({ order_id }) => order_id)]);
      await this.query(INSERT_LINES, [lines]);
      if (erased.length > 0) await this.query(ERASE, [JSON.stringify(erased)], TIMEOUT_MS.wholeTables);
    });
  }

  rewind(cursor: string): Promise<void> {
    return this.move({ cursor, copiedAt: null }, () => this.query(REWIND, [numberOf(cursor)], TIMEOUT_MS.wholeTables));
  }

  /** The cursor of the last event here whose number is no higher. */
  cursorAt(number: number): Promise<string> {
    return this.explained(async () => {
      const sql = 'select cursor from stockade.events where shop = $1 and number <= $2 order by number desc limit 1';
      return (await this.query<{ cursor: string }>(sql, [number]))[0]?.cursor ?? START;
    });
  }

  /** The cursor's row is the lock: of two processes that bring the same page, one finds that it has moved. */
  move(to: Partial<Position>, work?: () => Promise<unknown>): Promise<void> {
    const next = { ...this.position, ...to };
    return this.explained(async () => {
      await transaction(this.client, async () => {
        const sql =
          'update stockade.cursors set cursor = $3, copied_at = $4 where shop = $1 and cursor = $2 returning 1';
        this.requireRow(await this.query(sql, [this.position.cursor, next.cursor, next.copiedAt]));
        await work?.();
      });
      this.position = next;
    });
  }

  private requireRow(rows: unknown[]): void {
    if (rows.length === 0) throw new Error("The shop's cursor was moved by another process, or by a restore");
  }

  private async query<Row extends object>(text: string, values: unknown[] = [], timeoutMs?: number): Promise<Row[]> {
    const config = { text, values: [this.shop, ...values], query_timeout: timeoutMs };
    return (await this.client.query<Row>(config)).rows;
  }

  private explained<T>(work: () => Promise<T>): Promise<T> {
    return work().catch((error: unknown) => Promise.reject(new Error(`PostgreSQL: ${messageOf(this.lost ?? error)}`)));
  }
}
