import { limits } from '../contract/limits.js';
import { pair } from '../store/codecs.js';
import * as cells from './cells.js';
import { CodeAdder, type CodeRow } from './codes.js';
import { type Destination, existingUsers, ROWS_PER_BATCH } from './destination.js';
import { grantItems, type ItemRow } from './items.js';
import type { Columns } from './layout.js';
import { Mistake } from './report.js';
import { createUsers, type UserRow } from './users.js';

export interface KindOptions {
  sale?: string | undefined;
  label?: string | undefined;
}

/** What one kind of file holds, and how its rows get into a shop. */
export interface Kind<Row> {
  columns: Columns<Row>;
  /** What no two rows may share, and its name. */
  keyOf(row: Row): string;
  keyName: string;
  batchSize: number;
  /** Reports the rows that name something that the shop lacks. */
  check?(rows: (Row & { at: number })[]): Promise<void>;
  send(rows: (Row & { at: number })[]): Promise<void>;
}

function users(destination: Destination): Kind<UserRow> {
  return {
    columns: {
      userId: { read: cells.id, aliases: ['user', 'id'] },
      name: { read: cells.name, optional: true },
      funds: { read: cells.money, aliases: ['balance'], optional: true },
    },
    keyOf: ({ userId }) => userId,
    keyName: 'user',
    batchSize: ROWS_PER_BATCH,
    send: (rows) => createUsers(destination, rows),
  };
}

function items(destination: Destination, { label }: KindOptions): Kind<ItemRow> {
  return {
    columns: {
      userId: { read: cells.id, aliases: ['user', 'owner'] },
      itemId: { read: cells.itemId, aliases: ['item'] },
    },
    keyOf: ({ userId, itemId }) => pair(userId, itemId),
    keyName: 'user and item',
    batchSize: ROWS_PER_BATCH,
    async check(rows) {
      const existing = await existingUsers(destination.reader, rows);
      for (const { at, userId } of rows) {
        if (!existing.has(userId)) destination.report.problem(at, `there is no user ${JSON.stringify(userId)}`);
      }
    },
    send: (rows) => grantItems(destination, rows, label),
  };
}

function codes(destination: Destination, { sale }: KindOptions): Kind<CodeRow> {
  const adder = new CodeAdder(destination);
  const checked = new Set<string>();
  function readSale(cell: string): string {
    if (sale === undefined) return cells.id(cell);
    if (cell !== '' && cells.id(cell) !== sale) throw new Mistake('differs from --sale');
    return sale;
  }
  return {
    columns: {
      code: { read: cells.id, aliases: ['codes'] },
      saleId: { read: readSale, aliases: ['sale'], optional: sale !== undefined, implied: true },
    },
    keyOf: ({ saleId, code }) => pair(saleId, code),
    keyName: 'code',
    batchSize: limits.codesPerCommand,
    async check(rows) {
      for (const { at, saleId } of rows) {
        if (checked.has(saleId)) continue;
        checked.add(saleId);
        const refusal = await adder.refusal(saleId);
        if (refusal) destination.report.problem(sale === undefined ? at : undefined, refusal);
      }
    },
    send: (rows) => adder.add(rows),
  };
}

export const kinds = { users, items, codes };
export type KindName = keyof typeof kinds;
