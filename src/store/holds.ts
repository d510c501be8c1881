import type { Keys } from '../contract/names.js';
import { type Order, saleScope, type Scope, type State, userOfScope, userScope, WHOLE_SHOP } from '../rules/state.js';
import { sortable } from './codecs.js';
import type { Shoppers } from './shoppers.js';
import { SortedIndex } from './sorted-index.js';
import type { Workspace } from './workspace.js';

type HoldsState = State['holds'];

const PEEK_AHEAD = 256;

/** A hold is indexed by deadline for the whole shop, for its user and for each of its sales. */
export function holdEntries(order: Order): string[] {
  const tail = `\t${sortable(order.expiresAtMs)}\t${order.orderId}`;
  const entries = [WHOLE_SHOP + tail, userScope(order.userId) + tail];
  for (const { saleId } of order.lines) entries.push(saleScope(saleId) + tail);
  return entries;
}

export function parseHoldEntry(entry: string): { scope: Scope; expiresAtMs: number; orderId: string } {
  const [scope = '', deadline, orderId = ''] = entry.split('\t');
  return { scope, expiresAtMs: Number(deadline), orderId };
}

export class Holds implements HoldsState {
  anyDue = false;
  private nowMs = 0;
  private readonly index: SortedIndex;

  constructor(
    workspace: Workspace,
    keys: Keys,
    private readonly shoppers: Shoppers,
  ) {
    this.index = new SortedIndex(workspace, keys.holds);
    this.index.peek(WHOLE_SHOP, 1);
  }

  /** Called once the first load has brought Redis's time and the shop's earliest deadline. */
  setClock(nowMs: number): void {
    this.nowMs = nowMs;
    const earliest = this.index.peek(WHOLE_SHOP, 1);
    // The previous draft may have ended every hold that was loaded, and then one further on might be due.
    this.anyDue = earliest.length > 0 ? this.due(earliest).length > 0 : !this.index.isComplete(WHOLE_SHOP);
  }

  // What the draft adds is never due, so only stored entries are looked at.
  firstDue(scope: Scope): string | undefined {
    if (!this.anyDue) return undefined;
    const userId = userOfScope(scope);
    if (userId !== undefined && !this.shoppers.table.get(userId)?.holdCount) return undefined;
    const entry = this.index.firstStored(scope);
    return entry === undefined ? undefined : this.due([entry])[0];
  }

  peekDue(scope: Scope): string[] {
    if (!this.anyDue) return [];
    const userId = userOfScope(scope);
    if (userId !== undefined && !this.shoppers.table.peek(userId)?.holdCount) return [];
    return this.due(this.index.peek(scope, PEEK_AHEAD));
  }

  add(order: Order): void {
    for (const entry of holdEntries(order)) this.index.add(entry);
    this.shoppers.countHold(order.userId, 1, order.walletTotal);
  }

  remove(order: Order): void {
    for (const entry of holdEntries(order)) this.index.remove(entry);
    this.shoppers.countHold(order.userId, -1, order.walletTotal);
  }

  private due(entries: string[]): string[] {
    return entries
      .map(parseHoldEntry)
      .filter((hold) => hold.expiresAtMs <= this.nowMs)
      .map((hold) => hold.orderId);
  }
}
