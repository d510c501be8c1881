import { limits } from '../../contract/limits.js';
import { untypable } from '../../contract/typable.js';
import { foldCase } from '../../rules/promotions/tables.js';
import { pair } from '../../store/codecs.js';
import { type AmountOptions, amountReader, isAmount, unitReader } from './amounts.js';
import * as cells from './cells.js';
import type { Column, Columns } from './columns.js';
import { type Destination, existingUsers, ROWS_PER_BATCH } from './destination.js';
import { HEADINGS } from './headings.js';
import { depositHoldings, type HoldingRow } from './holdings.js';
import { grantItems, type ItemRow } from './items.js';
import { codeList, type Entry, type List, ListAdder, seatList, voucherList } from './lists.js';
import { InputError, quoted } from './report.js';
import { createUsers, type UserRow } from './users.js';

export interface KindOptions extends AmountOptions {
  sale?: string | undefined;
  quota?: string | undefined;
  promotion?: string | undefined;
  asset?: string | undefined;
  createAssets?: boolean | undefined;
  label?: string | undefined;
}

/** What one kind of file holds, and how its rows get into a shop. */
export interface Kind<Row> {
  columns: Columns<Row>;
  /** What no two rows may share, and its name. */
  keyOf(row: Row): string;
  keyName: string;
  batchSize: number;
  /** The order of its rows is kept, so only one batch is sent at a time. */
  isOrdered?: boolean;
  /** Reports the rows that name something that the shop lacks. */
  check?(rows: (Row & { at: number })[]): Promise<void>;
  send(rows: (Row & { at: number })[]): Promise<void>;
}

function nameByPosition(cell: string): string {
  if (!isAmount(cell)) return cells.name(cell);
  throw new InputError(`is ${quoted(cell)}, which is ambiguous, as it may be funds: add a header such as userId,funds`);
}

function users(destination: Destination, options: KindOptions): Kind<UserRow> {
  return {
    columns: {
      userId: { read: cells.id, headings: HEADINGS.user },
      name: { read: cells.name, readWithoutHeader: nameByPosition, headings: HEADINGS.name, optional: true },
      funds: { read: amountReader(options), headings: HEADINGS.funds, optional: true },
    },
    keyOf: ({ userId }) => userId,
    keyName: 'user',
    batchSize: ROWS_PER_BATCH,
    send: (rows) => createUsers(destination, rows),
  };
}

async function checkUsers({ reader, report }: Destination, rows: { at: number; userId: string }[]): Promise<void> {
  const existing = await existingUsers(reader, rows);
  for (const { at, userId } of rows) {
    if (existing.has(userId)) continue;
    const unseen = untypable(userId);
    report.problem(at, `there is no user ${JSON.stringify(userId)}${unseen ? `: the id ${unseen}` : ''}`);
  }
}

/** The column of an id that a flag may give for the whole file instead. */
function unlessGiven(flag: keyof typeof HEADINGS, given: string | undefined, read = cells.knownId): Column<string> {
  return {
    read(cell) {
      if (given === undefined) return read(cell);
      if (cell !== '' && read(cell) !== given) throw new InputError(`differs from --${flag}`);
      return given;
    },
    headings: HEADINGS[flag],
    optional: given !== undefined,
    implied: true,
  };
}

function items(destination: Destination, { label }: KindOptions): Kind<ItemRow> {
  return {
    columns: {
      userId: { read: cells.knownId, headings: HEADINGS.owner },
      itemId: { read: cells.itemId, headings: HEADINGS.item },
    },
    keyOf: ({ userId, itemId }) => pair(userId, itemId),
    keyName: 'user and item',
    batchSize: ROWS_PER_BATCH,
    check: (rows) => checkUsers(destination, rows),
    send: (rows) => grantItems(destination, rows, label),
  };
}

function assets(destination: Destination, options: KindOptions): Kind<HoldingRow> {
  const { client, report } = destination;
  const [checked, missing] = [new Set<string>(), new Set<string>()];
  const assetId = unlessGiven('asset', options.asset, cells.exportedId);
  const amount = { read: unitReader(options), headings: HEADINGS.amount };
  return {
    columns: {
      userId: { read: cells.exportedId, headings: HEADINGS.owner },
      ...(options.asset === undefined ? { assetId, amount } : { amount, assetId }),
    },
    keyOf: ({ userId, assetId }) => pair(userId, assetId),
    keyName: 'user and asset',
    batchSize: ROWS_PER_BATCH,
    async check(rows) {
      await checkUsers(destination, rows);
      for (const { at, assetId } of rows) {
        if (checked.has(assetId)) continue;
        checked.add(assetId);
        if (await client.asset(assetId)) continue;
        const unseen = untypable(assetId);
        const lacks = `there is no asset ${JSON.stringify(assetId)}`;
        if (unseen) report.problem(at, `${lacks}: the id ${unseen}`);
        else if (options.createAssets) missing.add(assetId);
        else report.problem(at, `${lacks}: create it, or give --create-assets`);
      }
    },
    send: (rows) => depositHoldings(destination, rows, missing, options.label),
  };
}

/** How rows are checked and sent, if each is an entry of a list. `given` is the owner that a flag names. */
function entriesOf<Row>(
  destination: Destination,
  list: List,
  given: string | undefined,
  entryOf: (row: Row) => Omit<Entry, 'at'>,
): Pick<Kind<Row>, 'check' | 'send'> {
  const adder = new ListAdder(destination, list);
  const checked = new Set<string>();
  const entriesIn = (rows: (Row & { at: number })[]) => rows.map((row) => ({ ...entryOf(row), at: row.at }));
  return {
    async check(rows) {
      const entries = entriesIn(rows);
      for (const { at, ownerId } of entries) {
        if (checked.has(ownerId)) continue;
        checked.add(ownerId);
        const [owner, name] = [await adder.ownerAtStart(ownerId), `${list.owner} ${JSON.stringify(ownerId)}`];
        // What is no owner's id may be a code in the wrong column.
        const missing = given === undefined ? `its ${list.owner} does not exist` : `there is no ${name}`;
        const problem = owner ? owner.unfit && `${name} ${owner.unfit}` : missing;
        if (problem) destination.report.problem(given === undefined ? at : undefined, problem);
      }
      if (list.ownerOf && entries.length > 0) await adder.compare(entries);
    },
    send: (rows) => adder.add(entriesIn(rows)),
  };
}

function codes(destination: Destination, { sale }: KindOptions): Kind<{ code: string; saleId: string }> {
  return {
    columns: { code: { read: cells.code, headings: HEADINGS.code, secret: true }, saleId: unlessGiven('sale', sale) },
    keyOf: ({ saleId, code }) => pair(saleId, code),
    keyName: 'code',
    batchSize: limits.codesPerCommand,
    ...entriesOf(destination, codeList, sale, ({ saleId, code }) => ({ ownerId: saleId, value: code })),
  };
}

function vouchers(destination: Destination, { promotion }: KindOptions): Kind<{ code: string; promotionId: string }> {
  return {
    columns: {
      code: { read: (cell) => cells.code(cell.normalize()), headings: HEADINGS.code, secret: true, mayBeWords: true },
      promotionId: unlessGiven('promotion', promotion),
    },
    keyOf: ({ code }) => foldCase(code),
    keyName: 'voucher, whatever its case,',
    batchSize: limits.codesPerCommand,
    ...entriesOf(destination, voucherList, promotion, (row) => ({ ownerId: row.promotionId, value: row.code })),
  };
}

type SeatRow = Record<'seat' | 'quotaId' | 'section' | 'row', string>;

function seats(destination: Destination, { quota }: KindOptions): Kind<SeatRow> {
  // No heading means these, since a seat's name may hold its row already.
  const part = { read: (cell: string) => cell && cells.id(cell), headings: [], optional: true, implied: true };
  const nameOf = ({ section, row, seat }: SeatRow) => [section, row, seat].filter(Boolean).join('-');
  return {
    columns: {
      seat: { read: cells.id, headings: HEADINGS.seat },
      quotaId: unlessGiven('quota', quota),
      section: part,
      row: part,
    },
    // The shop would take A1 and a1 for two seats, and sell one chair twice.
    keyOf: (row) => pair(row.quotaId, foldCase(nameOf(row))),
    keyName: 'seat, whatever its case,',
    batchSize: limits.seatsPerCommand,
    isOrdered: true,
    ...entriesOf(destination, seatList, quota, (row) => ({ ownerId: row.quotaId, value: nameOf(row) })),
  };
}

export const kinds = { users, items, assets, codes, seats, vouchers };
export type KindName = keyof typeof kinds;
