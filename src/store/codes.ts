import type { Keys } from '../contract/names.js';
import type { State } from '../rules/state.js';
import { asList, asNumber } from './codecs.js';
import { HashTable } from './table.js';
import type { Workspace } from './workspace.js';

type CodesState = State['codes'];

export const CODES_PER_PAGE = 32;
const PAGES_AHEAD = 8;

const pageOf = (position: number) => Math.floor(position / CODES_PER_PAGE);

export class Codes implements CodesState {
  /** Every code that a sale was ever given, with its position. It outlives the orders, so none is added twice. */
  private readonly positions: HashTable<number>;
  /** The codes by position, in pages. A page goes once its last code is issued. */
  private readonly pool: HashTable<string[]>;

  constructor(
    private readonly workspace: Workspace,
    keys: Keys,
  ) {
    this.positions = new HashTable(workspace, keys.codes, asNumber);
    this.pool = new HashTable(workspace, keys.pool, asList);
  }

  has(saleId: string, code: string): boolean {
    return this.positions.get(saleId, code) !== undefined;
  }

  peek(saleId: string, codes: readonly string[], position: number): void {
    for (const code of codes) this.positions.peek(saleId, code);
    if (position % CODES_PER_PAGE > 0) this.pool.peek(saleId, String(pageOf(position)));
  }

  append(saleId: string, position: number, codes: readonly string[]): void {
    for (const code of codes) {
      const page = String(pageOf(position));
      if (position % CODES_PER_PAGE === 0) this.pool.set([code], saleId, page);
      else this.pool.edit(saleId, page).push(code);
      this.positions.set(position++, saleId, code);
    }
  }

  read(saleId: string, position: number, count: number): string[] {
    const first = pageOf(position);
    const last = pageOf(position + count - 1);
    this.pool.peek(saleId, String(last));
    // The next orders will want the next pages, so one trip loads those too.
    if (this.workspace.loading) {
      for (let page = first; page <= last + PAGES_AHEAD; page++) this.pool.peek(saleId, String(page));
    }

    const codes: string[] = [];
    for (let next = position; next < position + count; next++) {
      const code = this.pool.require(saleId, String(pageOf(next)))[next % CODES_PER_PAGE];
      if (code === undefined) throw new Error(`Sale ${JSON.stringify(saleId)} has no code at position ${next}`);
      codes.push(code);
    }
    return codes;
  }

  discard(saleId: string, position: number, count: number): void {
    for (let page = pageOf(position); page < pageOf(position + count); page++) this.pool.delete(saleId, String(page));
  }
}
