import { InvalidArgumentError, Option } from 'commander';

/** As much of JSON Schema as the declarations use. */
interface Field {
  type?: string | string[];
  anyOf?: Field[];
  enum?: string[];
  items?: Field;
  properties?: Record<string, Field>;
  additionalProperties?: Field;
  required?: string[];
  default?: unknown;
  description?: string;
}

/** How a field is typed on the command line. */
interface Spelling {
  placeholder: string;
  note?: string;
  /** A flag that may be repeated adds to what it has. */
  repeats?: true;
  parse: (text: string, earlier?: unknown) => unknown;
}

const choicesOf = (field: Field): Field[] => field.anyOf ?? [field.type].flat().map((type) => ({ ...field, type }));
const isNull = ({ type }: Field) => type === 'null';
const isSimple = ({ type }: Field) => type !== undefined && type !== 'object' && type !== 'array';

/** Text that does not fit its field is passed on as it is, for the command's own check to name. */
function spellingOf(field: Field): Spelling {
  const choices = choicesOf(field);
  if (choices.length === 2 && choices.some(isNull)) return spellingOf(choices.find((one) => !isNull(one))!);
  const { type, items, properties, required = [] } = field;
  if (items) {
    const { placeholder, note = '', parse } = spellingOf(items);
    const add = (text: string, earlier: unknown = []) => (earlier as unknown[]).concat(parse(text));
    return { placeholder, note: `Repeat for each. ${note}`.trim(), repeats: true, parse: add };
  }
  if (properties && required.length > 0 && required.every((name) => isSimple(properties[name]!))) {
    const others = Object.keys(properties).filter((name) => !required.includes(name));
    // A switch such as :together is offered only after a number. After an id it could be a part of that id.
    const endsInNumber = properties[required.at(-1)!]!.type === 'integer';
    const switches = others.filter((name) => endsInNumber && properties[name]!.type === 'boolean');
    const parse = (text: string) =>
      /^\[?\s*\{.*\}\s*\]?$/s.test(text) ? fromJson(text) : fromParts(text, required, switches, properties);
    const rest = others.filter((name) => !switches.includes(name));
    const notes = [
      ...switches.map((name) => `End it with :${name} for that.`),
      ...(rest.length > 0 ? [`Write it as JSON to give ${rest.join(' or ')}.`] : []),
    ];
    return { placeholder: `<${required.join(':')}>`, note: notes.join(' '), parse };
  }
  if (type === 'object' && !properties && field.additionalProperties?.type !== 'string') {
    const note = 'Repeat for each, or write them all as JSON to give numbers, true or false.';
    const parse = (text: string, earlier: unknown) =>
      text.startsWith('{') && !earlier ? fromJson(text) : addEntry(text, earlier);
    return { placeholder: '<key=value>', note, repeats: true, parse };
  }
  if (type === 'object' && !properties)
    return { placeholder: '<key=value>', note: 'Repeat for each.', repeats: true, parse: addEntry };
  if (type === 'boolean') {
    return { placeholder: '[true|false]', parse: (text) => (/^(true|false)$/.test(text) ? text === 'true' : text) };
  }
  if (type === 'integer')
    return { placeholder: '<number>', parse: (text) => (/^[-+]?\d+$/.test(text) ? Number(text) : text) };
  if (![type].flat().includes('string')) return { placeholder: '<json>', parse: fromJson };
  return { placeholder: `<${field.enum?.join('|') ?? (Array.isArray(type) ? 'id' : 'text')}>`, parse: (text) => text };
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Splits from the right, since the first part is an id, which may hold colons. */
function fromParts(text: string, names: string[], switches: string[], properties: Record<string, Field>): object {
  const pieces = text.split(':');
  const given: Record<string, unknown> = {};
  while (switches.includes(pieces.at(-1)!)) given[pieces.pop()!] = true;
  if (pieces.length < names.length) throw new InvalidArgumentError(`Write ${names.join(':')}.`);
  pieces.unshift(pieces.splice(0, pieces.length - names.length + 1).join(':'));
  names.forEach((name, i) => (given[name] = spellingOf(properties[name]!).parse(pieces[i]!)));
  return given;
}

function addEntry(text: string, earlier: unknown = {}): object {
  const [, key, value] = /^(.+?)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw new InvalidArgumentError('Write key=value.');
  if (Object.hasOwn(earlier as object, key)) throw new InvalidArgumentError('Give each key once.');
  return { ...(earlier as object), [key]: value };
}

/** Stands for null, which commander would turn into an empty string. */
const CLEAR = Symbol('null');

/** A plug-in's field may have a name that is taken, that commander reads as a negation, or that makes no flag. */
const FLAG_NAME = /^(?!(type|shop|json|timeout|help)$|no[A-Z])[a-z]\w*$/;

/** A flag for each field of a command's JSON Schema: `--user-id` for `userId`. */
export function fieldOptions(schema: object): Option[] {
  const { properties = {}, required = [] } = schema as Field;
  return Object.entries(properties)
    .filter(([name]) => FLAG_NAME.test(name))
    .map(([name, field]) => {
      const { placeholder, note, repeats, parse } = spellingOf(field);
      const nullable = choicesOf(field).some(isNull);
      const help = [
        name === 'id' ? 'Generated if absent.' : required.includes(name) && 'Required.',
        field.description,
        note,
        nullable && '"null" clears it.',
        field.default !== undefined && `Default: ${JSON.stringify(field.default)}.`,
      ];
      const flag = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
      return new Option(`--${flag} ${placeholder}`, help.filter(Boolean).join(' ')).argParser((text, earlier) => {
        if (earlier !== undefined && !repeats)
          throw new InvalidArgumentError('Give it once: a command takes only one.');
        return nullable && text === 'null' ? CLEAR : parse(text, earlier);
      });
    });
}

/** The fields that parsed flags stand for. */
export const fieldsOf = (flags: object) =>
  Object.fromEntries(Object.entries(flags).map(([name, value]) => [name, value === CLEAR ? null : value])) as object;
