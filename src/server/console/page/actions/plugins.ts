import type { Plugin } from '../../answers.js';
import { inWords } from '../format.js';
import { type Action, sendCommand } from './action.js';
import type { Field, Values } from './fields.js';

/* A plug-in's forms follow from the JSON Schemas of its commands. Whatever has no input of its own is typed as JSON. */

export interface Schema {
  type?: string | string[];
  enum?: unknown[];
  format?: string;
  description?: string;
  default?: unknown;
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
}

const KINDS: Partial<Record<string, Field['kind']>> = { string: 'text', integer: 'delta', number: 'number' };

const wordsFor = (value: unknown) =>
  typeof value === 'boolean' ? (value ? 'Yes' : 'No') : typeof value === 'string' ? value : JSON.stringify(value);

/** What may also be null is asked for as what it otherwise is. */
function withoutNull(schema: Schema): Schema {
  const others = schema.anyOf?.filter(({ type }) => type !== 'null');
  return others?.length === 1 ? { ...schema, ...others[0] } : schema;
}

function fieldOf(name: string, given: Schema, required: boolean): Field {
  const schema = withoutNull(given);
  const types = [schema.type ?? []].flat().filter((type) => type !== 'null');
  const choices = schema.enum ?? (types[0] === 'boolean' ? [true, false] : undefined);
  const kind = choices ? 'choice' : schema.format === 'date-time' ? 'time' : (KINDS[types[0] ?? ''] ?? 'json');
  const hint = [
    schema.description,
    kind === 'json' && 'As JSON.',
    !required && (schema.default === undefined ? 'May be empty.' : `${wordsFor(schema.default)} if empty.`),
  ];
  // A choice is held as JSON, since it need not be text. The spaces keep numbers from being sorted first.
  const options = choices?.map((it) => [` ${JSON.stringify(it)}`, wordsFor(it)]);
  return {
    name,
    label: inWords(name),
    kind,
    required,
    hint: hint.filter(Boolean).join(' ') || undefined,
    options: options && (Object.fromEntries([['', required ? 'Choose' : ''], ...options]) as Record<string, string>),
  };
}

export function pluginAction(type: string, { scope, summary, fields: schema }: Plugin['commands'][string]): Action {
  const { properties = {}, required = [] } = schema as Schema;
  const fields = Object.entries(properties).map(([name, it]) => fieldOf(name, it, required.includes(name)));
  function commandOf(id: string, values: Values) {
    const given = fields.map(({ name, options }) => {
      const value = values[name];
      return [name, options && typeof value === 'string' ? (JSON.parse(value) as unknown) : value] as const;
    });
    return { ...Object.fromEntries(given), type, id };
  }
  return {
    label: 'Send',
    title: `Send ${type}`,
    about: [summary, fields.some(({ kind }) => kind === 'delta') && 'Amounts are in minor units.']
      .filter(Boolean)
      .join(' '),
    done: 'The command was accepted.',
    fields,
    allowed: ({ scopes }) => scopes.includes(scope),
    commandOf,
    send: (shop, id, values) => sendCommand(shop, commandOf(id, values)),
  };
}
