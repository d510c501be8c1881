import { z } from 'zod';
import { type Command, commands, type CommandType, commandTypes, stepsOf } from './commands.js';
import type { Unrecorded } from './results.js';
import { untypable } from './typable.js';
import { explain, id } from './values.js';

const isType = (type: unknown): type is CommandType => typeof type === 'string' && Object.hasOwn(commands, type);

const compiled = new Map<unknown, z.ZodType<Command>>();

/** Each is compiled when it is first needed, since all of them would slow every start. */
function schemaOf(type: unknown): z.ZodType<Command> | undefined {
  if (!compiled.has(type) && isType(type)) compiled.set(type, z.compile(commands[type].schema));
  return compiled.get(type);
}

export function isObject(input: unknown): input is Record<string, unknown> {
  return typeof input === 'object' && input !== null && !Array.isArray(input);
}

export const HIDDEN_NAME = '(hidden)';

/** Whether this could be a misspelt field, and so is safe to quote. Anything else might be a code. */
export const isFieldName = (name: string) => /^[a-z_][A-Za-z_]{0,30}$/.test(name);

const takesCodes = (input: unknown) =>
  isObject(input) && isType(input.type) && 'codes' in commands[input.type].schema.shape;

/** Codes put where the names of fields belong must not reach a job's error, which others can read. */
function withoutCodes(error: z.ZodError, input: Record<string, unknown>): z.ZodError {
  for (const issue of error.issues) {
    if (issue.code !== 'unrecognized_keys') continue;
    const [field, step] = issue.path;
    const secret = takesCodes(field === 'commands' ? (input.commands as unknown[])[step as number] : input);
    Object.assign(issue, { keys: issue.keys.map((name) => (!secret && isFieldName(name) ? name : HIDDEN_NAME)) });
  }
  return error;
}

/** Checks a command against its schema, and returns either it or its `invalid` result. */
export function parseShape(input: unknown): Command | Unrecorded {
  if (!isObject(input)) return invalid({}, 'a command must be an object with a type and an id');
  const schema = schemaOf(input.type);
  if (!schema) return invalid(input, `type must be one of ${commandTypes.join(', ')}`);
  const parsed = schema.safeParse(input);
  return parsed.success ? parsed.data : invalid(input, explain(withoutCodes(parsed.error, input)));
}

/** The same for a command that is new to Stockade. What is checked here must not refuse one that is already queued. */
export function parseCommand(input: unknown): Command | Unrecorded {
  const parsed = parseShape(input);
  if (isInvalid(parsed)) return parsed;
  for (const [at, step] of stepsOf(parsed).entries()) {
    if (step.type !== 'add-codes' && step.type !== 'add-vouchers') continue;
    for (const [i, code] of step.codes.entries()) {
      const problem = untypable(code);
      if (problem) return invalid(parsed, `${step === parsed ? '' : `commands[${at}].`}codes[${i}] ${problem}`);
    }
  }
  return parsed;
}

export function isInvalid(parsed: Command | Unrecorded): parsed is Unrecorded {
  return 'status' in parsed;
}

export function invalid(input: Record<string, unknown>, message: string): Unrecorded {
  const readable = (value: unknown) => id.safeParse(value).data ?? null;
  return { id: readable(input.id), type: readable(input.type), status: 'rejected', reason: 'invalid', message };
}
