import type { Invariant } from '../../contract/invariants.js';
import type { Findings } from './findings.js';
import type { Spill } from './spill.js';

const BUCKETS = 1_024;
/** Below 2^26, so that a weight times an amount is exact. */
const [P, Q] = [67_108_859, 67_108_837];

/** Something that is stored twice: as a counter or an index, and as the rows that it stands for. */
export interface Account {
  readonly id: number;
  readonly invariant: Invariant;
  /** Says what it means that a key, given as its ids, holds `surplus` more than is expected. */
  readonly describe: (key: string[], surplus: bigint) => string;
}

let accounts = 0;

export const account = (invariant: Invariant, describe: Account['describe']): Account => ({
  id: ++accounts,
  invariant,
  describe,
});

/** An account of numbers. `nameOf` and `expected` go into its message. */
export const counter = (invariant: Invariant, nameOf: (key: string[]) => string, expected: string) =>
  account(invariant, (key, surplus) => {
    const off = surplus > 0 ? `${surplus} more` : `${-surplus} less`;
    return `${nameOf(key)} is ${off} than ${expected}`;
  });

const residue = (amount: number | bigint, prime: number) =>
  typeof amount === 'bigint' ? Number(amount % BigInt(prime)) : amount < prime ? amount : amount % prime;

/**
 * Double-entry bookkeeping that keeps no entries. Each amount is weighted by two hashes of its key and added to one of
 * a few sums, which all come to 0 if every account balances. If some do not, everything is entered again in a ledger
 * that knows those `suspects`, and keeps their entries in order to name the keys.
 */
export class Ledger {
  private readonly sums = new Float64Array(2 * BUCKETS);
  private readonly kept = new Set<Account>();

  constructor(
    private readonly spill: Spill,
    private readonly suspects?: Set<number>,
  ) {}

  stored(account: Account, key: string, amount: number | bigint = 1): void {
    this.enter(account, key, amount, 1);
  }

  expected(account: Account, key: string, amount: number | bigint = 1): void {
    this.enter(account, key, amount, -1);
  }

  /** The suspects for the next ledger. */
  unbalanced(): Set<number> {
    const buckets = Array.from({ length: BUCKETS }, (_, bucket) => bucket);
    return new Set(buckets.filter((at) => this.sums[2 * at]! % P !== 0 || this.sums[2 * at + 1]! % Q !== 0));
  }

  /** Closes an account, and gives each of its keys that does not balance, with its surplus. */
  *close(account: Account): Generator<[key: string, surplus: bigint]> {
    if (!this.kept.delete(account)) return;
    const shelf = `account:${account.id}`;
    for (const partition of this.spill.partitions([shelf])) {
      const balances = new Map<string, bigint>();
      partition(shelf, (key, amount) => balances.set(key, (balances.get(key) ?? 0n) + BigInt(amount!)));
      for (const balance of balances) if (balance[1] !== 0n) yield balance;
    }
  }

  settle(findings: Findings): void {
    for (const account of this.kept) {
      for (const [key, surplus] of this.close(account)) {
        findings.add(account.invariant, () => account.describe(key.split('\t'), surplus));
      }
    }
  }

  private enter(account: Account, key: string, amount: number | bigint, sign: 1 | -1): void {
    if (amount === 0) return;
    let [a, b] = [0x811c9dc5 | 0, 0x2545f491];
    for (let i = 0; i < key.length; i++) {
      const code = key.charCodeAt(i);
      a = Math.imul(a ^ code, 0x9e3779b1);
      a ^= a >>> 15;
      b = Math.imul(b ^ code, 0x85ebca77);
      b ^= b >>> 13;
    }
    const bucket = (a ^ (b >>> 10)) & (BUCKETS - 1);
    if (this.suspects) {
      if (!this.suspects.has(bucket)) return;
      this.kept.add(account);
      return this.spill.add(`account:${account.id}`, key, String(BigInt(sign) * BigInt(amount)));
    }
    const salt = Math.imul(account.id, 0x27d4eb2f);
    this.add(2 * bucket, sign * weightOf(a ^ salt) * residue(amount, P), P);
    this.add(2 * bucket + 1, sign * weightOf(b ^ salt) * residue(amount, Q), Q);
  }

  private add(at: number, term: number, prime: number): void {
    const sum = this.sums[at]! + term;
    this.sums[at] = Math.abs(sum) < 2 ** 52 ? sum : sum % prime;
  }
}

/** From 1 to 2^25, and so never a multiple of either prime. */
const weightOf = (hash: number) => (Math.imul(hash ^ (hash >>> 16), 0xc2b2ae35) >>> 7) + 1;
