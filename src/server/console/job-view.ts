import type { ZodObject } from 'zod';
import { commands } from '../../contract/commands.js';
import { BATCH_JOB, commandsOfJob, MALFORMED } from '../../contract/jobs.js';
import { isFieldName, isObject } from '../../contract/parse.js';
import { isAttributes, metadata } from '../../contract/values.js';

const HIDDEN = '(hidden)';

const commandFields = Object.values(commands).flatMap(({ schema }) => Object.keys((schema as ZodObject).shape));
const KNOWN_FIELDS = new Set([...commandFields, 'quantity', 'seats', 'voucher', 'together', 'ref']);
const LISTS_OF_OBJECTS = new Set(['commands', 'lines']);
const LISTS_OF_IDS = new Set(['seats', 'saleIds', 'quotaIds']);
/** A batch, its commands, a transaction's steps, and their lines or payments. */
const MAX_DEPTH = 4;

const ifPlain = (value: unknown) => (typeof value === 'object' && value !== null ? HIDDEN : value);

function showField(field: string, value: unknown, depth: number): unknown {
  if (field === 'codes' || field === 'voucher') return Array.isArray(value) ? `(${value.length} hidden)` : HIDDEN;
  if (field === 'metadata') return metadata.safeParse(value).success ? value : HIDDEN;
  if (field === 'attributes') return isAttributes(value) ? value : HIDDEN;
  if (field === 'payment' && isObject(value)) return withoutCodes(value, depth + 1);
  if (LISTS_OF_IDS.has(field)) return Array.isArray(value) ? value.map(ifPlain) : HIDDEN;
  if (!LISTS_OF_OBJECTS.has(field)) return ifPlain(value);
  return Array.isArray(value) ? value.map((entry) => withoutCodes(entry, depth + 1)) : HIDDEN;
}

/**
 * A job's data as the board may show it. A malformed or misnamed job can hold codes or vouchers anywhere, so this
 * shows only what is known to be something else, whatever the job is called.
 */
export function withoutCodes(data: unknown, depth = 1): unknown {
  if (!isObject(data) || depth > MAX_DEPTH) return HIDDEN;
  if (depth === 1 && data.packed && data.id === undefined)
    return withoutCodes({ commands: commandsOfJob(BATCH_JOB, data) });
  const fields = Object.keys(data);
  const known = fields.filter((field) => KNOWN_FIELDS.has(field));
  const shown = Object.fromEntries(known.map((field) => [field, showField(field, data[field], depth)]));
  if (known.length < fields.length) shown['(unknown fields)'] = `(${fields.length - known.length} hidden)`;
  return shown;
}

const UNKNOWN = ' is not a known field';
const PLUGIN_FAILED = /^Plug-in "[\w-]+" failed in [\w. -]+: /;
const ABOUT_A_FIELD = /^([\w.[\]]+) (must|is required|cannot)\b/;

const ABOUT_A_NAME = /^([\w.[\]]+\.)?(\w+) is not a known field$/;

const isKnownPath = (path: string) => path.split('.').every((part) => KNOWN_FIELDS.has(part.replace(/\[\d+\]$/, '')));

function isSafe(problem: string): boolean {
  if (!problem.includes(UNKNOWN)) return isKnownPath(ABOUT_A_FIELD.exec(problem)?.[1] ?? '');
  const [, within, name = ''] = ABOUT_A_NAME.exec(problem) ?? [];
  return isFieldName(name) && (!within || isKnownPath(within.slice(0, -1)));
}

/** An error without the names of unknown fields that may be codes. A name can hold anything, even the separator. */
export function withoutNames(error: string): string {
  if (!error.includes(UNKNOWN)) return error;
  const start = error.startsWith(MALFORMED) ? MALFORMED : (PLUGIN_FAILED.exec(error)?.[0] ?? '');
  const parts = error.slice(start.length).split('; ');
  return parts.every(isSafe) ? error : start + [...parts.filter(isSafe), HIDDEN + UNKNOWN].join('; ');
}

/** The same for a job's result, or a batch's results. */
export function resultsWithoutNames(value: unknown): unknown {
  if (!isObject(value)) return value;
  // A plug-in's facts may be named `results` or `message` too.
  if (value.status === 'accepted' || (value.status === 'rejected' && value.reason !== 'invalid')) return value;
  if (Array.isArray(value.results)) return { ...value, results: value.results.map(resultsWithoutNames) };
  return typeof value.message === 'string' ? { ...value, message: withoutNames(value.message) } : value;
}

/** The same for the tree of a flow, as JSON, in which a parent lists the errors of its children. */
export function flowWithoutNames(json: string): string {
  const hide = (_key: string, value: unknown) => (typeof value === 'string' ? withoutNames(value) : value);
  return JSON.stringify(JSON.parse(json, hide));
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
