import { account, type Audit, quote } from '../store/audit/declare.js';
import { AT_ONCE, deadlines, HOLD, parseDeadline } from './due.js';
import { CLOSING } from './waiting/list.js';

/** The index of deadlines. A subject expects the entries of whatever it has that will expire. */
export const deadlineEntries = account('holds', (key, surplus) => {
  const { kind, id } = parseDeadline(key.join('\t'));
  if (kind !== HOLD)
    return `The index of deadlines ${surplus > 0 ? 'has a stray' : 'lacks an'} entry for the ${kind} ${quote(id)}`;
  return `The index of holds ${surplus > 0 ? 'has a stray entry for' : 'lacks an entry for the held'} order ${quote(id)}`;
});

/** Leaves out the deadline, since the event of an extension does not tell the former one. */
function keyOf(entry: string): string {
  const { scope, kind, id } = parseDeadline(entry);
  return `${scope}\t${kind}\t${id}`;
}

/** An event has added these entries, or removed them. */
export function setDeadlines({ snapshot }: Audit, entries: readonly string[], present: boolean): void {
  for (const entry of entries) snapshot.set(deadlineEntries, keyOf(entry), present ? entry : null);
}

/** What is due at once, and the end of a waiting list, come and go without an event of their own, and are left out. */
export function scanDeadlines({ source, snapshot, findings }: Audit): Promise<void> {
  return source.scan(deadlines, (entry, score) => {
    const { atMs, kind, id } = parseDeadline(entry);
    if (score !== '0') findings.damaged(`The index entry of ${kind}`, id);
    else if (atMs !== AT_ONCE && kind !== CLOSING) snapshot.saw(deadlineEntries, keyOf(entry), entry);
  });
}
