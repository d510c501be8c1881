import type { ZodObject } from 'zod';
import { commands } from '../../contract/commands.js';
import { BATCH_JOB, commandsOfJob } from '../../contract/jobs.js';
import { isObject } from '../../contract/parse.js';
import { metadata } from '../../contract/values.js';

const HIDDEN = '(hidden)';

const commandFields = Object.values(commands).flatMap(({ schema }) => Object.keys((schema as ZodObject).shape));
const KNOWN_FIELDS = new Set([...commandFields, 'commands', 'quantity']);
const LISTS = new Set(['commands', 'lines']);
/** A batch, its commands, and their lines. */
const MAX_DEPTH = 3;

function showField(field: string, value: unknown, depth: number): unknown {
  if (field === 'codes') return Array.isArray(value) ? `(${value.length} hidden)` : HIDDEN;
  if (field === 'metadata') return metadata.safeParse(value).success ? value : HIDDEN;
  if (!LISTS.has(field)) return typeof value === 'object' && value !== null ? HIDDEN : value;
  return Array.isArray(value) ? value.map((entry) => withoutCodes(entry, depth + 1)) : HIDDEN;
}

/**
 * A job's data as the board may show it. A malformed or misnamed job can hold codes anywhere, so this shows
 * only what is known to be something else, whatever the job is called.
 */
export function withoutCodes(data: unknown, depth = 1): unknown {
  if (!isObject(data) || depth > MAX_DEPTH) return HIDDEN;
  if (depth === 1 && data.packed) return withoutCodes({ commands: commandsOfJob(BATCH_JOB, data) });
  const fields = Object.keys(data);
  const known = fields.filter((field) => KNOWN_FIELDS.has(field));
  const shown = Object.fromEntries(known.map((field) => [field, showField(field, data[field], depth)]));
  if (known.length < fields.length) shown['(unknown fields)'] = `(${fields.length - known.length} hidden)`;
  return shown;
}

const verdictOf = (result: unknown) => (isObject(result) ? String(result.reason ?? result.status) : undefined);

/** The line by which a job is listed, such as `place-order o-17: sold_out` or `batch of 9: 7 accepted, 2 paused`. */
export function headline({ name, data, returnvalue }: { name: string; data: unknown; returnvalue: unknown }): string {
  if (!isObject(data)) return name;
  const batch = data.commands ?? data.packed;
  if (name !== BATCH_JOB || !Array.isArray(batch)) {
    const subject = typeof data.id === 'string' || typeof data.id === 'number' ? `${name} ${data.id}` : name;
    return [subject, verdictOf(returnvalue)].filter(Boolean).join(': ');
  }
  const results: unknown[] = isObject(returnvalue) && Array.isArray(returnvalue.results) ? returnvalue.results : [];
  const counts = new Map<unknown, number>();
  for (const verdict of results.map(verdictOf)) counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
  const summary = [...counts].map(([verdict, count]) => `${count} ${String(verdict)}`).join(', ');
  return [`${name} of ${batch.length}`, summary].filter(Boolean).join(': ');
}
