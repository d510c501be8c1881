import { assetOf, type Funds, parseAmount, typedAmount } from '../money.js';

/** A form as it is typed, and as it is sent. */
export type Texts = Record<string, string>;
export type Values = Record<string, unknown>;

export interface Field<Name extends string = string> {
  name: Name;
  label: string;
  /** `lines` and `list` are lists of text, typed one a line or with commas between. */
  kind: 'text' | 'count' | 'delta' | 'money' | 'time' | 'flag' | 'choice' | 'lines' | 'list';
  required?: boolean;
  hint?: string;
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
  if (text === '') return field.required ? refuse('is required') : undefined;
  switch (field.kind) {
    case 'count':
      return /^\d+$/.test(text) ? Number(text) : refuse('must be a whole number');
    case 'delta':
      return /^[+-]?\d+$/.test(text) ? Number(text) : refuse('must be a whole number, such as 50 or -50');
    case 'money': {
      const funds = fundsIn(field, texts, shopFunds);
      return parseAmount(text, funds) ?? refuse(`must be an amount such as ${typedAmount(4999, funds)}`);
    }
    case 'time':
      return new Date(text).toISOString();
    case 'lines':
    case 'list':
      return text.split(field.kind === 'list' ? ',' : '\n').flatMap((entry) => entry.trim() || []);
    default:
      return text;
  }
}

/** Throws a `FieldError` for the first field at fault. Given `before`, it holds only what differs from that. */
export function valuesOf(fields: Field[], texts: Texts, funds: Funds, before?: Texts): Values {
  const sent = shownFields(fields, texts).filter(({ name }) => texts[name] !== before?.[name]);
  const values = Object.fromEntries(
    sent.map((field) => [field.name, valueOf(field, texts, funds) ?? (before && null)]),
  );
  for (const field of sent) {
    const problem = field.check?.(values);
    if (problem) throw new FieldError(field, problem);
  }
  return values;
}
