import { z } from 'zod';
import { type Command, commands, commandTypes } from './commands.js';
import type { Unrecorded } from './results.js';
import { explain, id } from './values.js';

const schemas = new Map<unknown, z.ZodType<Command>>(
  commandTypes.map((type) => [type, z.compile(commands[type].schema)]),
);

export function isObject(input: unknown): input is Record<string, unknown> {
  return typeof input === 'object' && input !== null && !Array.isArray(input);
}

/** Checks a command, and returns either it or its `invalid` result. */
export function parseCommand(input: unknown): Command | Unrecorded {
  if (!isObject(input)) return invalid({}, 'a command must be an object with a type and an id');
  const schema = schemas.get(input.type);
  if (!schema) return invalid(input, `type must be one of ${commandTypes.join(', ')}`);
  const parsed = schema.safeParse(input);
  return parsed.success ? parsed.data : invalid(input, explain(parsed.error));
}

export function isInvalid(parsed: Command | Unrecorded): parsed is Unrecorded {
  return 'status' in parsed;
}

export function invalid(input: Record<string, unknown>, message: string): Unrecorded {
  const readable = (value: unknown) => id.safeParse(value).data ?? null;
  return { id: readable(input.id), type: readable(input.type), status: 'rejected', reason: 'invalid', message };
}
