import { InvalidArgumentError, Option } from 'commander';
import { commands, type CommandType } from '../contract/commands.js';
import { jsonSchemaOf } from '../contract/values.js';

/** As much of JSON Schema as the table of commands uses. */
interface Field {
  type?: string | string[];
  anyOf?: Field[];
  enum?: string[];
  items?: Field;
  properties?: Record<string, Field>;
  required?: string[];
  default?: unknown;
  description?: string;
}

/** How a field is typed on the command line. */
interface Spelling {
  placeholder: string;
  note?: string;
  parse: (text: string, earlier?: unknown) => unknown;
}

/** Text that does not fit its field is passed on as it is, for the command's own check to name. */
function spellingOf(field: Field): Spelling {
  const { type, anyOf, items, properties } = field;
  const types = anyOf ?? [type].flat().map((one) => ({ ...field, type: one }));
  if (types.some((one) => one.type === 'null')) return spellingOf(types[0]!);
  if (items) {
    const { placeholder, parse } = spellingOf(items);
    const add = (text: string, earlier: unknown = []) => [...(earlier as unknown[]), parse(text)];
    return { placeholder, note: 'Repeat for each.', parse: add };
  }
  if (properties)
    return { placeholder: `<${Object.keys(properties).join(':')}>`, parse: (text) => parts(text, properties) };
  if (type === 'object') return { placeholder: '<key=value>', note: 'Repeat for each.', parse: addEntry };
  if (type === 'boolean') {
    return { placeholder: '[true|false]', parse: (text) => (/^(true|false)$/.test(text) ? text === 'true' : text) };
  }
  if (type === 'integer')
    return { placeholder: '<number>', parse: (text) => (/^[-+]?\d+$/.test(text) ? Number(text) : text) };
  return { placeholder: `<${field.enum?.join('|') ?? (Array.isArray(type) ? 'id' : 'text')}>`, parse: (text) => text };
}

/** Splits from the right, since the first part is an id, which may hold colons. */
function parts(text: string, properties: Record<string, Field>): object {
  const fields = Object.entries(properties);
  const pieces = text.split(':');
  if (pieces.length < fields.length) throw new InvalidArgumentError(`Write ${Object.keys(properties).join(':')}.`);
  pieces.unshift(pieces.splice(0, pieces.length - fields.length + 1).join(':'));
  return Object.fromEntries(fields.map(([name, field], i) => [name, spellingOf(field).parse(pieces[i]!)]));
}

function addEntry(text: string, earlier: unknown = {}): object {
  const [, key, value] = /^(.+?)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw new InvalidArgumentError('Write key=value.');
  return { ...(earlier as object), [key]: value };
}

/** Stands for null, which commander would turn into an empty string. */
const CLEAR = Symbol('null');

/** A flag for each field of a command: `--user-id` for `userId`. */
export function fieldOptions(type: CommandType): Option[] {
  const { schema } = commands[type];
  const { properties = {}, required = [] } = jsonSchemaOf(schema) as Field;
  return Object.entries(properties)
    .filter(([name]) => name !== 'type')
    .map(([name, field]) => {
      const { placeholder, note, parse } = spellingOf(field);
      const nullable = (field.anyOf?.map((one) => one.type) ?? [field.type].flat()).includes('null');
      const help = [
        name === 'id' ? 'Generated if absent.' : required.includes(name) && 'Required.',
        field.description,
        note,
        nullable && '"null" clears it.',
        field.default !== undefined && `Default: ${JSON.stringify(field.default)}.`,
      ];
      const flag = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
      return new Option(`--${flag} ${placeholder}`, help.filter(Boolean).join(' ')).argParser((text, earlier) =>
        nullable && text === 'null' ? CLEAR : parse(text, earlier),
      );
    });
}

/** The fields that parsed flags stand for. */
export const fieldsOf = (flags: object) =>
  Object.fromEntries(Object.entries(flags).map(([name, value]) => [name, value === CLEAR ? null : value])) as object;
