import { randomUUID } from 'node:crypto';
import type { ShopClient } from '../../client/shop-client.js';
import type { Outcome } from '../../contract/results.js';
import { voucherKey, vouchers } from '../../rules/promotions/tables.js';
import { seats } from '../../rules/quotas/seats.js';
import { codePositions } from '../../rules/sales/codes.js';
import { pair } from '../../store/codecs.js';
import type { Stored } from '../../store/declare.js';
import { type Destination, explainOutcome } from './destination.js';

/** A code for a sale, a seat for a quota, or a voucher for a promotion. */
export interface Entry {
  ownerId: string;
  value: string;
  at: number;
}

/** A list that the shop adds to all at once or not at all, and in which nothing may repeat. */
export interface List {
  owner: string;
  /** Nothing if there is no such owner. */
  lookUp(client: ShopClient, id: string): Promise<{ isEmpty: boolean; unfit?: string | undefined } | null>;
  add(client: ShopClient, id: string, ownerId: string, values: string[]): Promise<Outcome>;
  table: Stored;
  fieldOf(entry: Entry): string;
  /** Whose a stored entry is, if all owners share the table's fields. */
  ownerOf?(stored: string): string;
}

const ownField = ({ ownerId, value }: Entry) => pair(ownerId, value);

export const codeList: List = {
  owner: 'sale',
  async lookUp(client, id) {
    const sale = await client.sale(id);
    if (!sale) return null;
    const unfit = sale.kind !== 'codes' ? 'is not a sale of codes' : sale.cancelledAt && 'is cancelled';
    return { isEmpty: sale.stock === 0, unfit };
  },
  add: (client, id, saleId, codes) => client.addCodes({ id, saleId, codes }),
  table: codePositions,
  fieldOf: ownField,
};

export const seatList: List = {
  owner: 'quota',
  async lookUp(client, id) {
    const quota = await client.quota(id);
    return (
      quota && { isEmpty: quota.stock === 0, unfit: quota.kind === 'seats' ? undefined : 'is not a quota of seats' }
    );
  },
  add: (client, id, quotaId, seats) => client.addSeats({ id, quotaId, seats }),
  table: seats,
  fieldOf: ownField,
};

export const voucherList: List = {
  owner: 'promotion',
  async lookUp(client, id) {
    const promotion = await client.promotion(id);
    return promotion && { isEmpty: promotion.vouchers === 0 };
  },
  add: (client, id, promotionId, codes) => client.addVouchers({ id, promotionId, codes }),
  table: vouchers,
  fieldOf: ({ value }) => voucherKey(value),
  ownerOf: (stored) => vouchers.codec.decode(stored).promotionId,
};

/**
 * Adds the entries that their owners lack, which is what makes a second run harmless. Command ids are random: one
 * made from codes would let them be guessed.
 */
export class ListAdder {
  private readonly owners = new Map<string, ReturnType<List['lookUp']>>();

  constructor(
    private readonly destination: Destination,
    private readonly list: List,
  ) {}

  ownerAtStart(id: string): ReturnType<List['lookUp']> {
    if (!this.owners.has(id)) this.owners.set(id, this.list.lookUp(this.destination.client, id));
    return this.owners.get(id)!;
  }

  async add(entries: Entry[]): Promise<void> {
    const byOwner = new Map<string, Entry[]>();
    for (const entry of entries) if (!byOwner.get(entry.ownerId)?.push(entry)) byOwner.set(entry.ownerId, [entry]);
    await Promise.all([...byOwner].map(([ownerId, own]) => this.addTo(ownerId, own)));
  }

  /** Sorts out the entries that the shop has, and reports those that another owner has. */
  async compare(entries: Entry[]): Promise<{ lacking: Entry[]; present: number }> {
    const { list, destination } = this;
    const fields = entries.map((entry) => list.fieldOf(entry));
    const stored = await destination.reader.read((redis, keys) => redis.hmget(list.table.key(keys), fields));
    let present = 0;
    entries.forEach(({ at, ownerId }, i) => {
      if (stored[i] === null) return;
      const owner = list.ownerOf?.(stored[i]!) ?? ownerId;
      if (owner === ownerId) present++;
      else destination.report.problem(at, `${list.owner} ${JSON.stringify(owner)} already has it`);
    });
    return { lacking: entries.filter((_, i) => stored[i] === null), present };
  }

  private async addTo(ownerId: string, entries: Entry[]): Promise<void> {
    const { client, report } = this.destination;
    if (!(await this.ownerAtStart(ownerId))?.isEmpty) entries = await this.lacking(entries);
    while (entries.length > 0) {
      const values = entries.map(({ value }) => value);
      const result = await this.list.add(client, `import:${this.list.owner}:${randomUUID()}`, ownerId, values);
      if (result.status === 'accepted') {
        report.imported += entries.length;
        return;
      }
      // Another run, or a job left by an interrupted one, added some of them in the meantime.
      const isRepeat = result.status === 'rejected' && ['duplicate_code', 'duplicate_seat'].includes(result.reason);
      const rest = isRepeat ? await this.lacking(entries) : entries;
      if (rest.length === entries.length) return rest.forEach(({ at }) => report.problem(at, explainOutcome(result)));
      entries = rest;
    }
  }

  private async lacking(entries: Entry[]): Promise<Entry[]> {
    const { lacking, present } = await this.compare(entries);
    this.destination.report.alreadyThere += present;
    return lacking;
  }
}
