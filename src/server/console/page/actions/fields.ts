import { counted, number, TIME_ZONE } from '../format.js';
import { assetOf, type Funds, parseAmount, typedAmount } from '../money.js';

/** A form as it is typed, and as it is sent. */
export type Texts = Record<string, string>;
export type Values = Record<string, unknown>;

export interface Field<Name extends string = string> {
  name: Name;
  label: string;
  /** `lines` and `list` are lists of text, typed one a line or with commas between. */
  kind: 'text' | 'count' | 'delta' | 'number' | 'money' | 'time' | 'flag' | 'choice' | 'lines' | 'list' | 'json';
  required?: boolean;
  hint?: string | ((texts: Texts) => string);
  /** The largest count. */
  most?: number;
  /** What has to be typed, to confirm. */
  mustBe?: string;
  initial?: string | number | boolean | null;
  /** The label of each value. The first is chosen at the start. */
  options?: Record<string, string>;
  /** What an amount is in, if not the shop's funds. */
  asset?: (texts: Texts) => string | null | undefined;
  when?: (texts: Texts) => boolean;
  /** What is wrong with it, given the other fields. */
  check?: (values: Values) => string | undefined;
}

export class FieldError extends Error {
  constructor(
    readonly field: Field,
    problem: string,
  ) {
    super(`${field.label} ${problem}.`);
  }
}

export const shownFields = (fields: Field[], texts: Texts) => fields.filter(({ when }) => when?.(texts) ?? true);

/** The entries of a field of `lines`. A tab always parts them, as between the cells of a spreadsheet. */
const entriesIn = (text = '', commas?: string) =>
  text.split(commas === 'split' ? /[\n\t,;]/ : /[\n\t]/).flatMap((entry) => entry.trim() || []);

/** A list of seats, codes or vouchers. A name may have a comma, so the form asks what one means. */
export function linesFields<Name extends string>(name: Name, label: string, noun: string): Field<Name | '_commas'>[] {
  const hasCommas = (texts: Texts) => /[,;]/.test(texts[name]!);
  const countIn = (texts: Texts) =>
    hasCommas(texts) && !texts._commas ? '' : `${counted(entriesIn(texts[name], texts._commas).length, noun)}. `;
  return [
    { name, label, kind: 'lines', required: true, hint: (texts) => `${countIn(texts)}One on each line, up to 1,000.` },
    {
      name: '_commas',
      label: 'Commas and semicolons',
      kind: 'choice',
      required: true,
      options: { '': 'Choose what they mean', split: `Come between ${noun}s`, keep: `Are part of a ${noun}` },
      when: hasCommas,
    },
  ];
}

export const textField = <Name extends string>(
  name: Name,
  label: string,
  more?: Partial<Field<Name>>,
): Field<Name> => ({
  name,
  label,
  kind: 'text',
  required: true,
  ...more,
});

/** The asset that an amount is in, as it is typed beside it. */
export const assetField = <Name extends string>(name: Name, label: string) =>
  textField(name, label, { required: false, hint: "The shop's funds if empty." });

/** One entry of a command's metadata. */
export const noteFields = (required: boolean): Field<'_name' | '_value'>[] => [
  textField('_name', required ? 'Name' : 'Name of a note', {
    required,
    hint: 'Such as tracking. It replaces an entry of that name.',
  }),
  textField('_value', 'Text', { when: ({ _name }) => required || !!_name?.trim() }),
];

export const noteOf = ({ _name, _value }: Values) =>
  _name ? { metadata: { [_name as string]: _value as string } } : {};

export function fundsIn(field: Field, texts: Texts, funds: Funds): Funds {
  const asset = field.asset?.(texts);
  return asset ? assetOf(asset) : funds;
}

/** As `datetime-local` takes it. */
function localTime(iso: string): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export function initialTexts(fields: Field[], funds: Funds): Texts {
  function textOf(field: Field): string {
    const { kind, initial, options } = field;
    if (initial === undefined || initial === null || initial === false) return Object.keys(options ?? {})[0] ?? '';
    if (kind === 'money') return typedAmount(initial as number, fundsIn(field, {}, funds));
    return kind === 'time' ? localTime(initial as string) : String(initial);
  }
  return Object.fromEntries(fields.map((field) => [field.name, textOf(field)]));
}

function valueOf(field: Field, texts: Texts, shopFunds: Funds): unknown {
  const text = texts[field.name]!.trim();
  const refuse = (problem: string): never => {
    throw new FieldError(field, problem);
  };
  if (field.kind === 'flag') return text !== '';
  if (field.mustBe !== undefined && text !== field.mustBe.trim()) refuse('does not match');
  if (text === '') return field.required ? refuse(field.options ? 'need a choice' : 'is required') : undefined;
  const { most = Number.MAX_SAFE_INTEGER } = field;
  const bounded = (count: number) =>
    Math.abs(count) <= most ? count : refuse(field.most ? `must be at most ${number(most)}` : 'is too large');
  switch (field.kind) {
    case 'count':
      return /^\d+$/.test(text) ? bounded(Number(text)) : refuse('must be a whole number');
    case 'delta':
      return /^[+-]?\d+$/.test(text) ? bounded(Number(text)) : refuse('must be a whole number, such as 50 or -50');
    case 'number':
      return /^[+-]?\d+(\.\d+)?$/.test(text) ? Number(text) : refuse('must be a number, such as 0.5');
    case 'json':
      try {
        return JSON.parse(text);
      } catch {
        return refuse('must be JSON');
      }
    case 'money': {
      const funds = fundsIn(field, texts, shopFunds);
      return parseAmount(text, funds) ?? refuse(`must be an amount such as ${typedAmount(4999, funds)}`);
    }
    case 'time': {
      if (!/^[1-9]\d{3}-/.test(text)) refuse('needs a year of four digits');
      const time = new Date(text).toISOString();
      return localTime(time).startsWith(text) ? time : refuse(`is a time that clocks skip in ${TIME_ZONE}`);
    }
    case 'lines':
      return entriesIn(text, texts._commas);
    case 'list':
      return text.split(',').flatMap((entry) => entry.trim() || []);
    default:
      return text;
  }
}

/** `5` and `5.00` are the same. A text that cannot be read counts as changed, and so is refused unless it was left alone. */
function isChanged(field: Field, texts: Texts, before: Texts, funds: Funds): boolean {
  try {
    return texts[field.name] !== before[field.name] && valueOf(field, texts, funds) !== valueOf(field, before, funds);
  } catch {
    return true;
  }
}

/** Throws a `FieldError` for the first field at fault. Given `before`, it holds only what differs from that. */
export function valuesOf(fields: Field[], texts: Texts, funds: Funds, before?: Texts): Values {
  const sent = shownFields(fields, texts).filter((field) => !before || isChanged(field, texts, before, funds));
  const values = Object.fromEntries(
    sent.map((field) => [field.name, valueOf(field, texts, funds) ?? (before && null)]),
  );
  for (const field of sent) {
    const problem = field.check?.(values);
    if (problem) throw new FieldError(field, problem);
  }
  return values;
}
