import type { ShopEvent } from '../../contract/events.js';
import type { Stored } from '../declare.js';
import type { Findings } from './findings.js';
import type { Ledger } from './ledger.js';
import type { Partition, Snapshot } from './snapshot.js';
import type { Source } from './source.js';

/* What a subject declares for the audit. The client loads this too, so it imports nothing but types. */

export interface Audit<Count extends string = never> {
  source: Source;
  snapshot: Snapshot;
  ledger: Ledger;
  findings: Findings;
  /** How many of each were read. On a busy shop, a scan may meet one twice or miss one that is new. */
  checked: Record<Count, number>;
}

export interface SubjectAudit<Count extends string = never> {
  counts: readonly Count[];
  /** Reads its tables into the snapshot, and reports what is wrong with a single value. */
  scan?(audit: Audit<Count>): Promise<void>;
  /** The same for tables with a key for each id. One walk over Redis's keys serves every subject. */
  keysById?: [table: Stored, see: (audit: Audit<Count>, id: string, elements: string[]) => void][];
  /** Decodes a journal line that the subject packs itself, which is quicker than making an event of it. */
  unpack?(line: string): object | undefined;
  /** Applies to the snapshot a page of the events, of every subject, that were committed during the scans. */
  rollForward(audit: Audit, events: [event: ShopEvent, line: string][]): void | Promise<void>;
  /** Enters a partition of the finished snapshot in the ledger, where everything must add up. */
  reconcile(audit: Audit, partition: Partition): void | Promise<void>;
}

export const subjectAudit = <Count extends string>(spec: SubjectAudit<Count>) => spec;

/** A kind of entry in the snapshot. Entries of any kinds whose keys are of one group share a partition. */
export interface Fact {
  readonly id: number;
  readonly groupOf: (key: string) => string;
}

/** A counter or an index. What the snapshot has of it is entered in the ledger, and must be what is expected there. */
export interface Account extends Fact {
  readonly invariant: string;
  /** Says what it means that it holds `surplus` more than expected, if that is wrong. */
  readonly describe: (key: string[], surplus: number) => string | undefined;
}

/** One of the shop's totals, which must equal the sum of some named parts. */
export interface Total {
  readonly name: string;
  readonly invariant: string;
  readonly describe: (stored: bigint, parts: Record<string, bigint>) => string;
}

let facts = 0;
/** Every account, by its id, and every total that has been declared. */
export const accounts = new Map<number, Account>();
export const auditedTotals: Total[] = [];

export const fact = (groupOf: Fact['groupOf'] = (key) => key): Fact => ({ id: facts++, groupOf });

export function account(invariant: string, describe: Account['describe'], groupOf?: Fact['groupOf']): Account {
  const declared = { ...fact(groupOf), invariant, describe };
  accounts.set(declared.id, declared);
  return declared;
}

/** An account of numbers, by default grouped by the first id of their keys. `nameOf` and `expected` go into its message. */
export function counter(
  invariant: string,
  nameOf: (key: string[]) => string,
  expected: string,
  groupOf = firstOf,
): Account {
  const describe = (key: string[], surplus: number) =>
    `${nameOf(key)} is ${Math.abs(surplus)} ${surplus > 0 ? 'more' : 'less'} than ${expected}`;
  return account(invariant, describe, groupOf);
}

export function total(name: string, invariant: string, describe: Total['describe']): Total {
  const declared = { name, invariant, describe };
  auditedTotals.push(declared);
  return declared;
}

export function firstOf(key: string): string {
  const end = key.indexOf('\t');
  return end < 0 ? key : key.slice(0, end);
}

export const quote = (id: string | undefined) => JSON.stringify((id ?? '').slice(0, 300));
