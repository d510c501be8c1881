/*
 * Rows are stored by the position of their fields. Once a format is released, a change to this snapshot may only add a
 * table, or an optional field at the end of a row. Anything else needs a new format and a conversion.
 */
import { z } from 'zod';
import { FORMAT } from '../../src/contract/names.js';
import '../../src/convert/converter.js';
import '../../src/rules/index.js';
import { tables } from '../../src/store/table.js';
import { eventLine } from '../../src/tables/events.js';
import { rejections, SHAPES } from '../../src/tables/rejections.js';

function fieldsOf(schema) {
  if (schema instanceof z.ZodObject) {
    return `[${Object.entries(schema.shape)
      .map(([name, field]) => name + fieldsOf(field))
      .join(' ')}]`;
  }
  return schema.unwrap ? fieldsOf(schema.unwrap()) : '';
}

test(`the layout of format ${FORMAT}`, () => {
  const described = tables.map(({ keyName, row, feeds }) =>
    [keyName, fieldsOf(row), ...feeds.map(({ index }) => index.keyName)].join(' '),
  );
  expect([...described.sort(), `event ${fieldsOf(eventLine)}`]).toMatchSnapshot();
});

describe('a stored rejection', () => {
  const soldOut = {
    ...{ id: 'o', digest: 'Ab-_'.padEnd(22, '0'), type: 'place-order', atMs: 1_893_456_000_000 },
    ...{ facts: { saleId: 'a "gig"', available: 0 }, reason: 'sold_out' },
  };
  const expectReadBack = (row) => expect(rejections.decode('o', rejections.encode(row))).toEqual(row);

  test('of a common shape has a short form', () => {
    expect([rejections.encode(soldOut), ...SHAPES]).toMatchSnapshot();
    for (const [letter, type, reason, ...names] of SHAPES.map((shape) => shape.split(' '))) {
      const row = { ...soldOut, type, reason, facts: Object.fromEntries(names.map((name, i) => [name, i || 'x'])) };
      expect(rejections.encode(row)[31]).toBe(letter);
      expectReadBack(row);
    }
  });

  test.each([
    { type: 'confirm-order' },
    { reason: 'paused' },
    { facts: {} },
    { facts: { saleId: 's' } },
    { facts: { saleId: 's', available: null } },
    { facts: { saleId: 's', available: 0, step: 1 } },
    { about: [] },
    { digest: '0123456789' },
    { atMs: -1 },
    { atMs: 36 ** 9 },
  ])('with %j is JSON', (fields) => {
    expect(rejections.encode({ ...soldOut, ...fields })[0]).toBe('[');
    expectReadBack({ ...soldOut, ...fields });
  });

  test.each(['z["s",0]', 'a["s"]', 'a"s0"', 'a['])('that ends in %s is damaged', (end) => {
    expect(() => rejections.decode('o', rejections.encode(soldOut).slice(0, 31) + end)).toThrow(/"o" is damaged/);
  });
});
