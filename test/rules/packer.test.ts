import { z } from 'zod';
import { Encoded } from '../../src/store/bulk.js';
import { field, packerOf } from '../../src/store/packer.js';
import { asText, writer } from '../../src/store/writer.js';
import { times } from '../support/commerce.js';
import { seeded } from '../support/random.js';

const part = z.object({ text: field.text, count: field.count.optional() });
const row = z.object({
  id: field.text,
  first: field.text.optional(),
  metadata: field.metadata,
  parts: z.array(part).optional(),
  big: z.bigint().optional(),
  facts: z.custom().optional(),
  mark: field.mark,
});
const { write, decode } = packerOf(row, ['id']);
const encode = asText(write);

test('any row is stored as JSON that gives it back, whatever its text holds', () => {
  const { between, chance, pick } = seeded('packer');
  const pieces = ['a', '"', '\\', '\n', '\0', '\x7f', '\u2028', '😀', '\ud83d', '\ude00', '__proto__', ',null]'];
  const text = () => times(between(0, 4), () => pick(pieces)).join('');
  const maybe = (make) => (chance(0.5) ? make() : undefined);
  for (let i = 0; i < 2_000; i++) {
    const value = {
      id: 'key',
      first: maybe(text),
      metadata: maybe(() => Object.fromEntries(times(between(0, 3), () => [text(), text()]))),
      parts: maybe(() => times(between(0, 3), () => ({ text: text(), count: maybe(() => 2 ** 53 - 1) }))),
      big: maybe(() => 2n ** 70n),
      facts: maybe(() => ({ none: undefined, list: [text(), null], inner: { yes: true, nothing: null } })),
      mark: maybe(() => true),
    };
    expect(decode(Buffer.from(encode(value)).toString(), ['key'])).toEqual(value);
  }
});

test('absent fields at the end take no room, and later fields are passed over', () => {
  expect(encode({ id: 'key', metadata: { a: 'b' } })).toBe('[null,{"a":"b"}]');
  expect(decode('["x",null,null,null,null,true,"later"]', ['key'])).toEqual({ id: 'key', first: 'x', mark: true });
});

test.each(['', '{}', '[7]', '[null,[]]', '[null,null,[["a",-1]]]', '[null,null,null,"x"]'])('%s is damage', (text) => {
  expect(() => decode(text, ['key'])).toThrow();
});

test('numbers are written as JSON writes them, on both sides of each change of method', () => {
  const edges = [0, 10, 1e8, 2 ** 31, 2 ** 32, 3e9, 1e14, 1e15 - 1e8, 1e15, 2 ** 53];
  const numbers = edges.flatMap((edge) => [edge - 1, edge, edge + 1, edge + 0.5]).flatMap((it) => [it, -it]);
  expect(numbers.map(asText((it) => writer.number(it)))).toEqual(numbers.map((it) => JSON.stringify(it)));
});

describe('bulk strings', () => {
  const texts = ['a', 'é', '😀', '\r\n$1'].flatMap((piece) =>
    [0, 1, 4, 5, 9, 10, 48, 49, 99, 100, 30_000].map((count) => piece.repeat(count)),
  );
  const inProtocol = texts.map((text) => `$${Buffer.byteLength(text)}\r\n${text}\r\n`).join('');

  test.each([0, 10, 100, 1e7])('have their length in bytes after a guess of %i', (guess) => {
    writer.begin();
    const lengths = texts.map((text) => {
      const from = writer.beginBulk(guess);
      writer.raw(text);
      return writer.endBulk(from, guess);
    });
    expect(lengths).toEqual(texts.map((text) => Buffer.byteLength(text)));
    expect(writer.toText()).toBe(inProtocol);
  });

  test('outlast the next use of the writer, and are a list of texts as JSON', () => {
    writer.begin();
    for (const text of texts) writer.bulk(text);
    const encoded = new Encoded(texts.length);
    writer.begin().raw('something else');
    expect(encoded.bytes.toString()).toBe(inProtocol);
    expect(JSON.parse(JSON.stringify(encoded))).toEqual(texts);
  });
});
