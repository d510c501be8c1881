import { z } from 'zod';

export type Environment = Record<string, string | undefined>;

/** Something about the settings, or about the Redis that they name, that only the operator can put right. */
export class SettingsError extends Error {
  override readonly name = 'SettingsError';

  constructor(
    heading: string,
    readonly problems: string[],
  ) {
    super([`${heading}:`, ...problems.map((problem) => `  - ${problem}`)].join('\n'));
  }
}

export const commaSeparated = z.string().transform((list) => list.split(',').map((entry) => entry.trim()));

export function wholeSetting(min: number, max: number) {
  return z
    .string()
    .refine((text) => /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max, {
      error: `must be a whole number from ${min} to ${max}`,
    })
    .transform(Number);
}

export function oneOf<const Choices extends readonly [string, ...string[]]>(choices: Choices) {
  return z.enum(choices, `must be one of ${choices.join(', ')}`);
}

/** Checks all settings at once, and names every mistake. An empty variable counts as unset. */
export function readEnvironment<Shape extends z.ZodRawShape>(
  shape: Shape,
  environment: Environment,
  crossCheck: (given: Environment) => string[],
): z.output<z.ZodObject<Shape>> {
  const given = Object.fromEntries(Object.entries(environment).filter(([, value]) => value));
  const parsed = z.object(shape).safeParse(given);
  const issues = parsed.error?.issues.map((issue) => `${String(issue.path[0])} ${issue.message}`) ?? [];
  const problems = [...new Set([...issues, ...crossCheck(given)])];
  if (!parsed.success || problems.length > 0) throw new SettingsError('The settings have mistakes', problems);
  return parsed.data;
}
