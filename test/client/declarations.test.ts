import { Command } from 'commander';
import { z } from 'zod';
import send from '../../src/cli/commands/send.js';
import { fieldOptions, fieldsOf } from '../../src/cli/field-options.js';
import { createClient, StockadeError } from '../../src/client/index.js';
import { methodNameOf, ShopClient } from '../../src/client/shop-client.js';
import { commandTypes } from '../../src/contract/commands.js';
import { command } from '../../src/contract/declare.js';
import { lists, lookUps } from '../../src/contract/reads.js';
import { id, jsonSchemaOf, listOf, quantity } from '../../src/contract/values.js';

const names = [...commandTypes.map(methodNameOf), ...Object.keys(lookUps), ...Object.keys(lists)];

test('every command and read has a method, and no two want the same name', () => {
  const all = [
    ...names,
    'constructor',
    'ready',
    'send',
    'sendBatch',
    'enqueue',
    'dryRun',
    'dryRunsOf',
    'handle',
    'plugin',
    'row',
    'stopWaiting',
    'close',
  ];
  expect(Object.getOwnPropertyNames(ShopClient.prototype).sort()).toEqual(all.sort());
});

test('a spy on the prototype stands in for any method, in a client that is already made', async () => {
  const client = createClient({ url: process.env.TEST_REDIS_URL });
  for (const name of names) {
    const spy = jest.spyOn(ShopClient.prototype, name).mockResolvedValue(name);
    expect(await client[name]().finally(() => spy.mockRestore())).toBe(name);
  }
  expect(await client.placeOrder({})).toMatchObject({ type: 'place-order', reason: 'invalid' });
  await client.close();
});

test('an automatic mock has every method', () => {
  const client = new (jest.createMockFromModule('stockade/client').ShopClient)();
  expect(names.filter((name) => !jest.isMockFunction(client[name]))).toEqual([]);
});

test('only an error of Stockade is a StockadeError, and a subclass has only its own instances', () => {
  class Refusal extends StockadeError {}
  const values = [
    new Refusal('invalid', ''),
    new StockadeError('invalid', ''),
    new Error(),
    { name: 'StockadeError' },
    null,
  ];
  expect(values.map((value) => value instanceof StockadeError)).toEqual([true, true, false, false, false]);
  expect(values.map((value) => value instanceof Refusal)).toEqual([true, false, false, false, false]);
});

test("no field's flag is one of send's own, or reads as a negation", () => {
  const own = ['--help', ...send.options.map(({ long }) => long)];
  const flags = send.commands.flatMap(({ options }) => options);
  expect(send.commands.map((subcommand) => subcommand.name())).toEqual(commandTypes);
  expect(flags.filter(({ long, negate }) => negate || own.includes(long))).toEqual([]);
});

test('a field of any shape can be given as a flag', () => {
  const line = z.strictObject({ saleId: id, quantity, seats: listOf(id, 9, 'seats').optional() });
  const step = z.discriminatedUnion('type', [z.object({ type: z.literal('a') }), z.object({ type: z.literal('b') })]);
  const fields = {
    lines: listOf(line, 9, 'lines'),
    steps: listOf(step, 9, 'steps'),
    window: z.object({ days: quantity.optional() }).nullable(),
    share: z.number(),
  };
  const { schema } = command('sample', { summary: '', fields, accepted: {}, reasons: [] });
  const parser = new Command().exitOverride();
  for (const option of fieldOptions(jsonSchemaOf(schema))) parser.addOption(option);
  const seated = { saleId: 'b', quantity: 1, seats: ['A1'] };
  const flags = `--lines {a}:2 --lines ${JSON.stringify(seated)} --steps {"type":"b"} --window {"days":3} --share 0.5`;
  expect(fieldsOf(parser.parse(flags.split(' '), { from: 'user' }).opts())).toEqual({
    lines: [{ saleId: '{a}', quantity: 2 }, seated],
    steps: [{ type: 'b' }],
    window: { days: 3 },
    share: 0.5,
  });
});
