import { limits } from '../../contract/limits.js';
import { untypable } from '../../contract/typable.js';
import { foldVoucher } from '../../rules/promotions/spelling.js';
import { pair } from '../../store/ids.js';
import { type AmountOptions, amountReader, unitReader } from './amounts.js';
import { type Column, type Columns, HEADINGS, plain } from './columns.js';
import { type Destination, existingUsers, ROWS_PER_BATCH } from './destination.js';
import { codeRange, fundsAsName, mergedCells, numberAsCount, seatRange } from './doubts.js';
import { depositHoldings, type HoldingRow } from './holdings.js';
import { grantItems, type ItemRow } from './items.js';
import { adderOf, codeList, type Entry, seatList, voucherList } from './lists.js';
import { InputError } from './report.js';
import { SeatPlan } from './seats.js';
import { createUsers, type UserRow } from './users.js';
import * as cells from './cells.js';

export interface KindOptions extends AmountOptions {
  sale?: string | undefined;
  quota?: string | undefined;
  promotion?: string | undefined;
  asset?: string | undefined;
  createAssets?: boolean | undefined;
  wholeNames?: boolean | undefined;
  column?: [field: string, heading: string][] | undefined;
  label?: string | undefined;
  dryRun?: boolean | undefined;
}

/** What one kind of file holds, and how its rows get into a shop. */
export interface Kind<Row> {
  columns: Columns<Row>;
  /** What no two rows may share, and its name. */
  keyOf(row: Row): string;
  keyName: string;
  /** What to do about a row that repeats another, if there is more to it than deleting one. */
  hintFor?(row: Row): string | undefined;
  batchSize: number;
  /** The order of its rows is kept, so only one batch is sent at a time. */
  isOrdered?: boolean;
  /** Reports the rows that name something that the shop lacks. */
  check?(rows: (Row & { at: number })[]): Promise<void>;
  /** Reports what only the whole file shows. */
  checkWhole?(): Promise<void>;
  send: (rows: (Row & { at: number })[]) => Promise<void>;
}

const NAMED_EXTRA = { optional: true, implied: true, needsHeading: true };

function users(destination: Destination, options: KindOptions): Kind<UserRow> {
  return {
    columns: {
      userId: { read: cells.id, fit: HEADINGS.user },
      name: { read: cells.name, fit: HEADINGS.name, doubts: [fundsAsName], optional: true },
      funds: { read: amountReader(options), fit: HEADINGS.funds, optional: true },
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
    fit: HEADINGS[flag],
    optional: given !== undefined,
    implied: true,
  };
}

function items(destination: Destination, { label }: KindOptions): Kind<ItemRow> {
  return {
    columns: {
      userId: { read: cells.knownId, fit: HEADINGS.owner, mustExist: true },
      itemId: { read: cells.itemId, fit: HEADINGS.item },
      kind: { read: (cell) => (cell ? cells.id(cell) : undefined), fit: HEADINGS.kind, ...NAMED_EXTRA },
      attributes: { read: cells.attributes, fit: HEADINGS.attributes, ...NAMED_EXTRA },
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
  const amount = { read: unitReader(options), fit: HEADINGS.amount };
  return {
    columns: {
      userId: { read: cells.exportedId, fit: HEADINGS.owner, mustExist: true },
      ...(options.asset === undefined ? { assetId, amount } : { amount, assetId }),
      setAside: { read: (cell) => (cell ? amount.read(cell) : 0), fit: HEADINGS.setAside, ...NAMED_EXTRA },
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

const codeColumn = { read: cells.code, fit: HEADINGS.code, secret: true, doubts: [numberAsCount, codeRange] };

function codes(destination: Destination, options: KindOptions): Kind<{ code: string; saleId: string }> {
  return {
    columns: { code: codeColumn, saleId: unlessGiven('sale', options.sale) },
    keyOf: ({ saleId, code }) => pair(saleId, code),
    keyName: 'code',
    batchSize: limits.codesPerCommand,
    ...adderOf(destination, codeList, options, ({ at, saleId, code }) => ({ at, ownerId: saleId, value: code })),
  };
}

function vouchers(destination: Destination, options: KindOptions): Kind<{ code: string; promotionId: string }> {
  return {
    columns: {
      code: { ...codeColumn, read: (cell) => cells.code(cell.normalize()) },
      promotionId: unlessGiven('promotion', options.promotion),
    },
    keyOf: ({ code }) => foldVoucher(code),
    keyName: 'voucher, whatever its case,',
    batchSize: limits.codesPerCommand,
    ...adderOf(destination, voucherList, options, (row) => ({ at: row.at, ownerId: row.promotionId, value: row.code })),
  };
}

type SeatRow = Record<'seat' | 'quotaId' | 'section' | 'row', string>;

function seats(destination: Destination, options: KindOptions): Kind<SeatRow> {
  // A seat's name may hold its row already, so only --column makes these part of it.
  const naming = (['section', 'row'] as const).filter(
    (name) => !options.wholeNames && options.column?.some(([field]) => plain(field) === name),
  );
  const part = (name: 'section' | 'row') => ({
    read: naming.includes(name) ? (cell: string) => cells.text(cell) && cells.id(cell) : cells.label,
    fit: HEADINGS[name],
    ...NAMED_EXTRA,
  });
  const seat = { read: cells.id, fit: HEADINGS.seat, doubts: [mergedCells(naming), numberAsCount, seatRange] };
  const joined = (...parts: string[]) => parts.filter(Boolean).join('-');
  const nameOf = (row: SeatRow) => joined(...naming.map((name) => row[name]), row.seat);
  const plan = new SeatPlan(destination);
  const entryOf = (row: SeatRow & { at: number }) => ({
    at: row.at,
    ownerId: row.quotaId,
    value: nameOf(row),
    row: row.row ? plan.spelling(joined(row.section, row.row)) : undefined,
  });
  const { check, send } = adderOf<Entry>(destination, seatList, options, (entry) => entry);
  return {
    columns: {
      seat,
      quotaId: unlessGiven('quota', options.quota),
      section: part('section'),
      row: part('row'),
    },
    // The shop would take A1 and a1 for two seats, and sell one chair twice.
    keyOf: (row) => pair(row.quotaId, nameOf(row).toLowerCase().toUpperCase()),
    keyName: 'seat, whatever its case,',
    hintFor: ({ row, seat }) =>
      row && !naming.includes('row') && /^\d+$/.test(seat)
        ? 'if seats are numbered within rows, give --column row=HEADING, and --column section=HEADING if there is one'
        : undefined,
    batchSize: limits.seatsPerCommand,
    isOrdered: true,
    check(rows) {
      const entries = rows.map(entryOf);
      entries.forEach((entry, i) => plan.add(entry, rows[i]!.section !== ''));
      return check(entries);
    },
    checkWhole: () => plan.settle(),
    send: (rows) => send(rows.map((row) => plan.changed.get(row.at) ?? entryOf(row))),
  };
}

export const kinds = { users, items, assets, codes, seats, vouchers };
export type KindName = keyof typeof kinds;
