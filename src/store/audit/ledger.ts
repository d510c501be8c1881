import { type Account, accounts, auditedTotals, type Total } from './declare.js';
import type { Findings } from './findings.js';
import { hashOf, Spill } from './spill.js';

/**
 * Double-entry bookkeeping for everything that is stored twice: a counter or an index on one side, and the
 * records that it stands for on the other. Most accounts balance in memory; the rest go to disk.
 */
export class Ledger {
  private readonly open = new Map<Account, Map<string, number>>();
  private readonly spill: Spill;
  private readonly sums = new Map<Total, Record<string, bigint>>(auditedTotals.map((total) => [total, {}]));

  constructor(private readonly rowsInMemory: number) {
    this.spill = new Spill(rowsInMemory);
  }

  stored(account: Account, key: string, amount = 1): void {
    if (amount === 0) return;
    let balances = this.open.get(account);
    if (!balances) this.open.set(account, (balances = new Map<string, number>()));
    const surplus = (balances.get(key) ?? 0) + amount;
    if (surplus === 0) balances.delete(key);
    else balances.set(key, surplus);
  }

  expected(account: Account, key: string, amount = 1): void {
    this.stored(account, key, -amount);
  }

  /** Leaves an account unchecked, since the shop changed it in a way that its events do not tell. */
  waive(account: Account, key: string): void {
    this.stored(account, key, NaN);
  }

  add(total: Total, part: string, amount: bigint): void {
    const parts = this.sums.get(total)!;
    parts[part] = (parts[part] ?? 0n) + amount;
  }

  /** Called between pieces of work, so that entries which are about to balance are not written out. */
  makeRoom(atMost = this.rowsInMemory): void {
    let size = 0;
    for (const balances of this.open.values()) size += balances.size;
    if (size <= atMost) return;
    for (const [account, balances] of this.open) {
      for (const [key, amount] of balances)
        this.spill.add({ hash: hashOf(key), kind: account.id, key, value: '', amount, event: 0 });
    }
    this.open.clear();
  }

  /** Reports whatever does not balance. `totals` are as stored at the snapshot's moment, by name. */
  settle(findings: Findings, totals: Map<string, string>): void {
    this.makeRoom(0);
    for (const rows of this.spill.partitions()) {
      for (const { kind, key, amount } of rows) this.stored(accounts.get(kind)!, key, amount);
      for (const [{ invariant, describe }, balances] of this.open) {
        for (const [key, surplus] of balances) {
          const message = !Number.isNaN(surplus) && describe(key.split('\t'), surplus);
          if (message) findings.add(invariant, message);
        }
      }
      this.open.clear();
    }
    for (const [{ name, invariant, describe }, parts] of this.sums) {
      const stored = findings.decode('The total', name, () => BigInt(totals.get(name) ?? 0));
      const sum = Object.values(parts).reduce((sum, part) => sum + part, 0n);
      if (stored !== undefined && stored !== sum) findings.add(invariant, describe(stored, parts));
    }
  }

  close(): void {
    this.spill.close();
  }
}
