import { randomUUID } from 'node:crypto';
import type { ShopClient } from '../../client/shop-client.js';
import { limits } from '../../contract/limits.js';
import type { Outcome } from '../../contract/results.js';
import { voucherKeys } from '../../rules/promotions/spelling.js';
import { callInBulk } from '../../store/bulk.js';
import { pair } from '../../store/ids.js';
import type { TableLayout } from '../../store/layout.js';
import { partsOf, runsOf } from '../../store/walk.js';
import { removedVouchers, vouchers } from '../../tables/promotions.js';
import { removedSeats, seats } from '../../tables/quotas.js';
import { codeHash, codes, removedCodes } from '../../tables/sales.js';
import { type Destination, explainOutcome } from './destination.js';
import { quoted } from './report.js';

/** A code for a sale, a seat for a quota, or a voucher for a promotion. */
export interface Entry {
  ownerId: string;
  value: string;
  at: number;
  /** A seat's. */
  row?: string | undefined;
}

interface Lookup {
  table: TableLayout;
  /** Where an entry may be, the best match first. */
  fieldsOf: (entry: Entry) => string[];
}

/** A list that the shop adds to all at once or not at all, and in which nothing may repeat. */
interface List {
  /** Also the flag that may name one for the whole file. */
  owner: 'sale' | 'quota' | 'promotion';
  /** Why the owner takes no entries, if so. Null if there is no such owner. */
  unfit(client: ShopClient, id: string): Promise<string | false | undefined | null>;
  add(client: ShopClient, id: string, ownerId: string, entries: Entry[]): Promise<Outcome>;
  /** How many of the first entries one `add` can take, if not all. */
  fitting?(entries: Entry[]): number;
  /** With `ownerOf` if all owners share the table's fields. */
  present: Lookup & { ownerOf?(stored: string): string };
  /** `command` is the one that brings an entry back. */
  removed?: Lookup & { command: string; mayBeShown?: true };
}

/** Redis serves nobody else during one read. */
const FIELDS_PER_READ = 5_000;

const ownField = ({ ownerId, value }: Entry) => [pair(ownerId, value)];
const valuesOf = (entries: Entry[]) => entries.map(({ value }) => value);
const hashedField = ({ ownerId, value }: Entry) => [pair(ownerId, codeHash(value))];

export const codeList: List = {
  owner: 'sale',
  async unfit(client, id) {
    const sale = await client.sale(id);
    return sale && (sale.kind !== 'codes' ? 'is not a sale of codes' : sale.cancelledAt && 'is cancelled');
  },
  add: (client, id, saleId, entries) => client.addCodes({ id, saleId, codes: valuesOf(entries) }),
  present: { table: codes, fieldsOf: ownField },
  removed: { table: removedCodes, fieldsOf: hashedField, command: 'add-codes' },
};

/** Cuts seats wherever the row changes, which keeps their order. */
const byRow = (entries: Entry[]) => runsOf(entries, (one, next) => one.row === next.row);

export const seatList: List = {
  owner: 'quota',
  unfit: (client, id) => client.quota(id).then((quota) => quota && quota.kind !== 'seats' && 'is not a quota of seats'),
  add(client, id, quotaId, entries) {
    const stepOf = (run: Entry[]) => ({ type: 'add-seats', quotaId, seats: valuesOf(run), row: run[0]!.row }) as const;
    const commands = byRow(entries).map(stepOf);
    return commands.length === 1 ? client.send({ id, ...commands[0]! }) : client.transaction({ id, commands });
  },
  fitting: (entries) => byRow(entries).slice(0, limits.stepsPerTransaction).flat().length,
  present: { table: seats, fieldsOf: ownField },
  removed: { table: removedSeats, fieldsOf: ownField, command: 'add-seats', mayBeShown: true },
};

export const voucherList: List = {
  owner: 'promotion',
  unfit: (client, id) => client.promotion(id).then((promotion) => promotion && false),
  add: (client, id, promotionId, entries) => client.addVouchers({ id, promotionId, codes: valuesOf(entries) }),
  present: {
    table: vouchers,
    fieldsOf: ({ value }) => voucherKeys(value),
    ownerOf: (stored) => vouchers.decode('', stored).promotionId,
  },
  removed: {
    table: removedVouchers,
    fieldsOf: ({ ownerId, value }) => voucherKeys(value).map((key) => pair(ownerId, key)),
    command: 'add-vouchers',
  },
};

/** Checks and sends rows. It adds the entries that their owners never had, which makes a second run harmless. */
export function adderOf<Row>(
  { client, reader, report }: Destination,
  list: List,
  options: { [Owner in List['owner']]?: string | undefined } & { dryRun?: boolean | undefined },
  entryOf: (row: Row) => Entry,
) {
  const { owner, present, removed } = list;
  const checked = new Set<string>();

  /** What the table has for each entry. */
  async function find({ table, fieldsOf }: Lookup, entries: Entry[]) {
    // Most shops have removed nothing, and are spared the hashing.
    if (!(await reader.read((redis, keys) => redis.exists(table.key(keys))))) return [];
    const wanted: { field: string; i: number }[] = [];
    entries.forEach((entry, i) => fieldsOf(entry).forEach((field) => wanted.push({ field, i })));
    const found: (string | null | undefined)[] = [];
    for (const some of partsOf(wanted, FIELDS_PER_READ)) {
      const fields = some.map(({ field }) => field);
      const stored = await reader.read((redis, keys) =>
        callInBulk<(string | null)[]>(redis, 'hmget', [table.key(keys)].concat(fields)),
      );
      some.forEach(({ i }, at) => (found[i] ??= stored[at]));
    }
    return found;
  }

  /** The entries that are new to the shop. The others go to the report. */
  async function newAmong(entries: Entry[]): Promise<Entry[]> {
    const stored = await find(present, entries);
    // Read second, so that an entry which is removed meanwhile is found in one table or the other.
    // The check before an import skips them, since the import itself counts them.
    const gone = removed && (report.started || options.dryRun) ? await find(removed, entries) : [];
    return entries.filter(({ at, ownerId, value }, i) => {
      const holder = stored[i] && (present.ownerOf?.(stored[i]) ?? ownerId);
      if (holder === ownerId) report.alreadyThere += Number(report.started);
      else if (holder) report.problem(at, `${owner} ${quoted(holder)} already has it`);
      else if (removed && gone[i]) {
        report.leftOut++;
        const why = `Left out what was removed from its ${owner}, which only ${removed.command} brings back`;
        report.note(why, `line ${at}${removed.mayBeShown ? ` (${quoted(value)})` : ''}`);
      }
      return !holder && !gone[i];
    });
  }

  async function addTo(ownerId: string, all: Entry[]): Promise<void> {
    for (let entries = await newAmong(all); entries.length > 0;) {
      const some = entries.slice(0, list.fitting?.(entries));
      // The id is random, since one made from codes would let them be guessed.
      const result = await list.add(client, `import:${owner}:${randomUUID()}`, ownerId, some);
      if (result.status === 'accepted') {
        report.imported += entries.splice(0, some.length).length;
        continue;
      }
      // Another run, or a job left by an interrupted one, added some of them in the meantime.
      const isRepeat = result.status === 'rejected' && ['duplicate_code', 'duplicate_seat'].includes(result.reason);
      const rest = isRepeat ? await newAmong(entries) : entries;
      if (rest.length === entries.length) return rest.forEach(({ at }) => report.problem(at, explainOutcome(result)));
      entries = rest;
    }
  }

  return {
    check: async (rows: Row[]) => {
      const entries = rows.map(entryOf);
      for (const { at, ownerId } of entries) {
        if (checked.has(ownerId)) continue;
        checked.add(ownerId);
        const [unfit, name] = [await list.unfit(client, ownerId), `${owner} ${quoted(ownerId)}`];
        // What is no owner's id may be a code in the wrong column.
        const missing = options[owner] === undefined ? `its ${owner} does not exist` : `there is no ${name}`;
        const problem = unfit === null ? missing : unfit && `${name} ${unfit}`;
        if (problem) report.problem(options[owner] === undefined ? at : undefined, problem);
      }
      if (present.ownerOf || options.dryRun) await newAmong(entries);
    },
    send: async (rows: Row[]) => {
      const byOwner = new Map<string, Entry[]>();
      for (const one of rows.map(entryOf)) if (!byOwner.get(one.ownerId)?.push(one)) byOwner.set(one.ownerId, [one]);
      await Promise.all([...byOwner].map(([ownerId, entries]) => addTo(ownerId, entries)));
    },
  };
}
