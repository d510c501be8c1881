/*
 * For each command, a case for each reason and then one that is accepted. A case also breaks as many of the
 * later rules as it can, so that it gets its reason only if the rules are checked in the documented order.
 */
import { commands, commandTypes, reasons } from '../../src/contract/commands.js';
import { openBareShop } from '../support/bare-shop.js';
import { allEvents, clockReaches } from '../support/commerce.js';
import * as economy from './reason-cases/economy.js';
import * as owners from './reason-cases/owners.js';
import * as sales from './reason-cases/sales.js';

const subjects = { owners, economy, sales };
const reasonsOf = (type) => commands[type].reasons.map(({ name }) => name);

test('every command has its cases, but for a transaction, which has those of its steps', () => {
  const covered = Object.values(subjects).flatMap(({ cases }) => Object.keys(cases));
  expect([...covered, 'transaction'].sort()).toEqual(commandTypes.toSorted());
});

test('every reason belongs to a command, and is declared once', () => {
  expect(reasonsOf('transaction').sort()).toEqual(Object.keys(reasons).sort());
});

describe.each(Object.entries(subjects))('%s', (_name, { world, later = [], cases }) => {
  let shop;
  let cursor;
  beforeAll(async () => {
    shop = await openBareShop();
    const { expiresAt } = (await shop.given(world)).at(-1);
    if (expiresAt) await clockReaches(shop.redis, expiresAt);
    await shop.run(world.filter(({ holdMs }) => holdMs === 1).map(({ id }) => ({ type: 'cancel-order', orderId: id })));
    await shop.given(later);
    await newEvents();
  });
  afterAll(() => shop.close());

  async function newEvents() {
    const events = await allEvents(shop.client, cursor);
    cursor = events.at(-1)?.cursor ?? cursor;
    return events;
  }

  /** Sends a command, and checks that its result has just the documented facts, and is recorded and replayed. */
  async function expectResult(type, fields, verdict, facts) {
    const result = await shop.send(type, fields);
    expect(result).toMatchObject(verdict);
    expect(result).toEqual({ id: result.id, type, ...verdict, ...facts.parse(result) });
    expect(await shop.client.result(result.id)).toEqual(result);
    expect(await shop.send(type, { ...fields, id: result.id })).toEqual({ ...result, replayed: true });
    return result;
  }

  describe.each(Object.entries(cases))('%s', (type, { accepted, ...rejected }) => {
    test('has a case for each reason, in the documented order', () => {
      expect(Object.keys(rejected)).toEqual(reasonsOf(type));
    });

    test.each(reasonsOf(type))('is rejected with %s, alone and as a step, and changes nothing', async (reason) => {
      const { facts } = reasons[reason];
      await expectResult(type, rejected[reason], { status: 'rejected', reason }, facts);
      const steps = [
        { type: 'create-user', userId: 'undone' },
        { type, ...rejected[reason] },
      ];
      await expectResult('transaction', { commands: steps }, { status: 'rejected', reason, step: 1 }, facts);
      expect(await newEvents()).toEqual([]);
    });

    test('is accepted, with one event that carries its id and metadata', async () => {
      const metadata = { source: type };
      const { id } = await expectResult(
        type,
        { ...accepted, metadata },
        { status: 'accepted' },
        commands[type].accepted,
      );
      expect(await newEvents()).toEqual([expect.objectContaining({ commandId: id, metadata })]);
    });
  });
});
