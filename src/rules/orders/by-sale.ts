import { table } from '../../store/declare.js';
import type { Draft } from '../../store/draft.js';
import { stampOf } from '../../store/records.js';
import { SortedIndex } from '../../store/sorted-index.js';
import type { Write } from '../../store/workspace.js';

/*
 * Each sale's orders, oldest first. An entry is `<sale> <position> <field>...`, and holds several orders of one commit,
 * since an entry for each would cost a rush a tenth of its speed. A position begins with the time of the orders. An
 * order stays listed when its line is refunded, and until `prune` has found it gone.
 */

export const ORDERS_PER_ENTRY = 64;

const LISTED = Symbol('listed');
const FLUSHED = Symbol('flushed');

const base36 = (number: number, digits: number) => number.toString(36).padStart(digits, '0');

export const listedEntry = (saleId: string, position: string, fields: readonly string[]) =>
  `${saleId}\t${position}\t${fields.join('\t')}`;

export function parseListed(entry: string): { saleId: string; position: string; fields: string[] } {
  const [saleId = '', position = '', ...fields] = entry.split('\t');
  return { saleId, position, fields };
}

/* Bounds on either side of the entry at a position, whichever orders it holds. */
export const beforePosition = (saleId: string, position: string) => `${saleId}\t${position}\t`;
export const pastPosition = (saleId: string, position: string) => `${saleId}\t${position}\n`;

class OrdersBySale extends SortedIndex {
  /** A sale and a field for each order, of which those from `flushedTo` on are in no entry yet. */
  private readonly listed: string[] = [];
  private flushedTo = 0;

  constructor(
    private readonly draft: Draft,
    key: string,
    previous: OrdersBySale | undefined,
  ) {
    super(draft, key, previous);
  }

  list(saleId: string, field: string): void {
    this.listed.push(saleId, field);
    this.draft.log(this, LISTED, 0);
  }

  /** Makes entries of what was listed, so that the draft can read them. */
  flush(): void {
    const { listed, draft } = this;
    const bySale = new Map<string, string[]>();
    for (let i = this.flushedTo; i < listed.length; i += 2) {
      if (!bySale.get(listed[i]!)?.push(listed[i + 1]!)) bySale.set(listed[i]!, [listed[i + 1]!]);
    }
    const commit = stampOf(draft.nowMs) + base36(draft.commits, 8);
    for (const [saleId, fields] of bySale) {
      for (let from = 0; from < fields.length; from += ORDERS_PER_ENTRY) {
        const position = commit + base36(this.flushedTo + from, 4);
        this.add(listedEntry(saleId, position, fields.slice(from, from + ORDERS_PER_ENTRY)));
      }
    }
    draft.log(this, FLUSHED, this.flushedTo);
    this.flushedTo = listed.length;
  }

  override undo(what: unknown, before: number): void {
    if (what === LISTED) this.listed.length -= 2;
    else if (what === FLUSHED) this.flushedTo = before;
    else super.undo(what, before);
  }

  override collect(writes: Write[]): void {
    this.flush();
    super.collect(writes);
  }
}

export const ordersBySale = table<OrdersBySale>('sale-orders', 'zset', (...made) => new OrdersBySale(...made));
