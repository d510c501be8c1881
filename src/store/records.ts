import type { CommandType } from '../contract/commands.js';
import type { RecordedResult } from '../contract/results.js';
import { asText, jsonIn, objectIn } from './codecs.js';
import { hashTable } from './declare.js';
import { digestLengthIn } from './digest.js';
import { commandLetters, factNames, reasonLetters } from './letters.js';

/*
 * A record starts with the command's digest and a letter for its type. Then comes
 *   for an order:          the packed order, from which the first result follows
 *   for another accepted:  the time, and the facts as JSON
 *   for a rejection:       the time, a letter for the reason, and the values of its facts as JSON
 * Where letters and positions cannot say it all, the type's letter is `*`, and the time is followed by a JSON
 * object with the type, any reason, and the facts by name.
 * Rejections have a hash of their own, so that ageing them out never walks the orders.
 */

const SPELLED_OUT = '*';
const TIME_LENGTH = 9;

/** Under an id and this, the rejections note a conflict that nobody heard of. */
export const CONFLICT = 'conflict';

export const records = hashTable('records', asText);
export const rejections = hashTable('rejections', asText);

let last = { ms: NaN, stamp: '' };

/** The commands of one commit share their time, so the last one is remembered. */
export function stampOf(ms: number): string {
  if (ms !== last.ms) last = { ms, stamp: ms.toString(36).padStart(TIME_LENGTH, '0') };
  return last.stamp;
}

/** `named` begins a JSON object. Spreading the facts into one would cost more than writing them. */
function spelledOut(digest: string, stamp: string, named: string, facts: object): string {
  const json = JSON.stringify(facts);
  return `${digest}${SPELLED_OUT}${stamp}{${named}${json === '{}' ? '' : ','}${json.slice(1)}`;
}

export function acceptedRecord(digest: string, type: CommandType, stamp: string, facts: object): string {
  // That letter says that an order follows, and this command's order stands under another id.
  const letter = type === 'place-order' ? undefined : commandLetters.of(type);
  return letter
    ? digest + letter + stamp + JSON.stringify(facts)
    : spelledOut(digest, stamp, `"type":"${type}"`, facts);
}

export function rejectionRecord(
  digest: string,
  type: CommandType,
  stamp: string,
  { reason, facts }: { reason: string; facts: object },
): string {
  const letter = commandLetters.of(type);
  const names = factNames.get(reason);
  const named = facts as Record<string, unknown>;
  // By position, null stands for a fact that is absent.
  if (!letter || !names || !Object.keys(named).every((name) => names.includes(name) && named[name] !== null)) {
    return spelledOut(digest, stamp, `"type":"${type}","reason":"${reason}"`, facts);
  }
  return digest + letter + stamp + reasonLetters.of(reason)! + JSON.stringify(names.map((name) => named[name]));
}

function partsOf(record: string) {
  const at = digestLengthIn(record);
  const afterTime = at + 1 + TIME_LENGTH;
  return { letter: record[at], stamp: record.slice(at + 1, afterTime), rest: record.slice(afterTime) };
}

/** When a command was decided, for any record but an order's. */
export const decidedAtMs = (record: string) => parseInt(partsOf(record).stamp, 36);

function named(name: unknown, what: string): string {
  if (typeof name !== 'string') throw new Error(`A stored record has no ${what}`);
  return name;
}

/** The result in any accepted record but an order's. */
export function factsIn(id: string, record: string): RecordedResult {
  const { letter, rest } = partsOf(record);
  const facts = objectIn(rest);
  const type = named(letter === SPELLED_OUT ? facts.type : commandLetters.nameOf(letter), 'type');
  return { id, type, status: 'accepted', ...facts } as RecordedResult;
}

export function rejectionIn(id: string, record: string): RecordedResult {
  const { letter, rest } = partsOf(record);
  const { type, reason, ...facts } = letter === SPELLED_OUT ? objectIn(rest) : spellOut(letter, rest);
  const result = { id, type: named(type, 'type'), status: 'rejected', reason: named(reason, 'reason'), ...facts };
  return result as RecordedResult;
}

function spellOut(letter: string | undefined, rest: string): Record<string, unknown> {
  const reason = named(reasonLetters.nameOf(rest[0]), 'reason');
  const values = jsonIn(rest.slice(1));
  if (!Array.isArray(values)) throw new Error('A stored rejection has no facts');
  const facts = factNames.get(reason)!.map((name, i) => [name, (values as unknown[])[i] ?? null] as const);
  const given = facts.filter(([, value]) => value !== null);
  return { type: commandLetters.nameOf(letter), reason, ...Object.fromEntries(given) };
}
