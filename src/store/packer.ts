import { z } from 'zod';
import { isFlatStringMap, type Metadata } from '../contract/values.js';
import { writer } from './writer.js';

/** The kinds of field that rows have, beside zod's own. */
export const field = {
  text: z.string(),
  count: z.int().min(0),
  /** A time in milliseconds that can be written as a date. */
  time: z.int().min(-8.64e15).max(8.64e15),
  /** False is stored as absent. */
  mark: z.literal(true).optional(),
  texts: z.array(z.string()).readonly(),
  metadata: z.custom<Metadata>(isFlatStringMap).optional(),
};

/**
 * Stores an object as a JSON list of its fields, in the order of its schema. So a schema grows only at its end, by
 * optional fields, which an earlier reader passes over.
 */
export interface Packer<T> {
  /** Adds it to what `writer` has. */
  write: (value: T) => void;
  /** Throws on damage. `key` has the values of the fields that were left out. */
  decode: (stored: string, key?: readonly string[]) => T;
  /** Gives every value of a schema the same shape, which keeps the code that reads them fast. */
  copy: (value: T) => Mutable<T>;
}

export type Mutable<T> = { -readonly [Field in keyof T]: T[Field] };

/** `unpack` turns what JSON gives into the value, and is absent where that is the value. */
interface Coder {
  write: (value: never) => void;
  /** The method of `writer` that does the same, which generated code calls directly. */
  method?: 'quoted' | 'number' | 'json';
  unpack?: (packed: never, key?: readonly string[]) => unknown;
}

function coderOf(schema: z.core.$ZodType): Coder {
  if (schema instanceof z.ZodBigInt) return { write: (value: bigint) => writer.quoted(`${value}`), unpack: BigInt };
  if (schema instanceof z.ZodObject) return generate(schema, []);
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodReadonly) return coderOf(schema.unwrap());
  if (schema instanceof z.ZodString || schema instanceof z.ZodEnum)
    return { write: (text) => writer.quoted(text), method: 'quoted' };
  if (schema instanceof z.ZodNumber) return { write: (value) => writer.number(value), method: 'number' };
  if (!(schema instanceof z.ZodArray)) return { write: (value) => writer.json(value), method: 'json' };
  const { write, unpack } = coderOf(schema.element);
  return {
    write: (list: never[]) => writer.list(list, write),
    unpack: unpack && ((list: never[]) => list.map((entry) => unpack(entry))),
  };
}

/** Generated, because a loop over the names of fields is several times slower, and gives objects of many shapes. */
function generate({ shape }: z.ZodObject, key: readonly string[]) {
  const names = Object.keys(shape);
  const stored = names.filter((name) => !key.includes(name));
  const coders = stored.map((name) => coderOf(shape[name] as z.core.$ZodType));
  const read = (name: string) => `row[${JSON.stringify(name)}]`;
  const object = (valueOf: (name: string) => string) =>
    `({ ${names.map((name) => `${JSON.stringify(name)}: ${valueOf(name)}`).join()} })`;
  function unpacked(name: string, i = stored.indexOf(name)): string {
    if (i < 0) return `key[${key.indexOf(name)}]`;
    return coders[i]!.unpack
      ? `list[${i}] == null ? undefined : coder${i}.unpack(list[${i}])`
      : `list[${i}] ?? undefined`;
  }
  // Absent fields at the end are left out.
  const count = stored.reduce((rest, name, i) => `${read(name)} !== undefined ? ${i + 1} : ${rest}`, '0');
  const writes = stored.map(
    (name, i) => `
      if (count === ${i}) return writer.byte(0x5d);
      ${i > 0 ? 'writer.byte(0x2c);' : ''}
      if (${read(name)} === undefined) writer.null(); else ${coders[i]!.method ? `writer.${coders[i]!.method}` : `coder${i}.write`}(${read(name)});`,
  );
  const source = `const [${stored.map((_, i) => `coder${i}`).join()}] = coders;
    return {
      write(row) { const count = ${count}; writer.byte(0x5b); ${writes.join('')} writer.byte(0x5d); },
      unpack: (list, key) => ${object(unpacked)},
      copy: (row) => ${object(read)},
    }`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval, @typescript-eslint/no-unsafe-call
  return new Function('coders', 'writer', source)(coders, writer) as Required<Coder> & { copy: unknown };
}

export function packerOf<Schema extends z.ZodObject>(schema: Schema, key: readonly string[] = []) {
  const { write, unpack, copy } = generate(schema, key);
  let compiled: z.ZodType | undefined;
  function decode(stored: string, keyValues?: readonly string[]): unknown {
    const packed = jsonIn(stored);
    const value = Array.isArray(packed) && unpack(packed as never, keyValues);
    if (!z.validate((compiled ??= z.compile(schema)), value)) throw new Error('A stored value does not fit its schema');
    return value;
  }
  return { write, decode, copy } as Packer<z.output<Schema>>;
}

/** The parser's own message would quote the text, which may hold a code. */
export function jsonIn(stored: string): unknown {
  try {
    return JSON.parse(stored);
  } catch {
    throw new Error('A stored value is not JSON');
  }
}
