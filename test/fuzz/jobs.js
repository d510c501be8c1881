// Feeds changed jobs to everything that a worker does with a job's text, and prints what became of them.
import assert from 'node:assert/strict';
import { commandsOfJob, readJobData } from '../../dist/contract/jobs.js';
import { packRows, unpackRows } from '../../dist/contract/packing.js';
import { isInvalid, parseCommand } from '../../dist/contract/parse.js';
import { digestOf } from '../../dist/store/digest.js';
import { seeded } from '../support/random.js';
import { mutateText, mutateValue } from './mutate.js';

const ROUNDS = 6_000;
/** What a row can gain by being unpacked: 30 short names, each with a short value. */
const MOST_GAINED = 30 * 2 * 70;

const LONGEST_ESCAPE = 6;

const random = seeded('jobs', process.argv[2]);
const order = (i) => ({ type: 'place-order', id: `o${i}`, userId: `u${i}`, lines: [{ saleId: 'gpu', quantity: 1 }] });
const commands = [
  ...[1, 2, 3, 4].map(order),
  { type: 'add-codes', id: 'k', saleId: 's', codes: ['A', 'B'], metadata: { from: 'file' } },
  { type: 'create-sale', id: 's', saleId: 's', stock: 1, startsAt: '2030-01-01T00:00:00Z' },
  ...[1, 2, 3].map((i) => ({ type: 'confirm-order', id: `c${i}`, orderId: `c${i}` })),
];
const seated = [{ saleId: 'gig', quantity: 2, seats: ['A1', 'A2'] }];
const steps = [
  {
    type: 'create-sale',
    saleId: 'gig',
    quotaIds: ['hall'],
    raffle: true,
    price: 1,
    payment: 'wallet',
    currency: 'gem',
  },
  { type: 'add-seats', quotaId: 'hall', seats: ['A1', 'A2'] },
  { type: 'create-promotion', promotionId: 'p', saleIds: ['gig'], percentOff: 10, endsAt: '2030-01-01T00:00:00Z' },
  { type: 'add-vouchers', promotionId: 'p', codes: ['ẞ'] },
  { type: 'place-order', userId: 'u', lines: seated, voucher: 'ss', maxTotal: 2, orderId: 'o' },
  { type: 'place-order', userId: 'u', lines: [{ saleId: 'gig', quantity: 1 }], wait: true, holdMs: 1_000 },
  { type: 'draw-raffle', saleId: 'gig', seed: 'seed' },
  { type: 'refund-order', orderId: 'o', restock: true, lines: seated },
  { type: 'transfer-order', orderId: 'o', toId: 'v', lines: seated },
  { type: 'transfer', fromId: 'u', toId: 'v', assetId: 'gem', amount: 1 },
  { type: 'place-offer', userId: 'u', side: 'buy', assetId: 'gem', quantity: 3, price: 2, immediate: true },
];
const named = steps.map((step, i) => ({ id: `s${i}`, ...step }));
for (const command of named) assert.ok(!isInvalid(parseCommand(command)), command.type);
const jobs = [
  ['batch', { commands }],
  ['batch', { packed: packRows(commands) }],
  ['batch', { packed: [...packRows(commands.slice(0, 2)), ...Array(200).fill([0])] }],
  ['batch', { commands: named }],
  ['batch', { packed: packRows(named) }],
  ['transaction', { id: 't', commands: steps }],
  ...commands.slice(3, 7).map(({ type, ...data }) => [type, data]),
];

const counts = { malformed: 0, invalid: 0, valid: 0 };
for (let round = 0; round < ROUNDS; round++) {
  const [name, data] = random.pick(jobs);
  const text = random.chance(0.3)
    ? mutateText(random, JSON.stringify(data))
    : JSON.stringify(mutateValue(random, data));
  const inputs = commandsOfJob(name, readJobData(text));
  if (typeof inputs === 'string') {
    counts.malformed++;
    continue;
  }
  assert.ok(
    JSON.stringify(inputs).length <= LONGEST_ESCAPE * text.length + inputs.length * MOST_GAINED,
    `Swelled: round ${round}`,
  );

  const parsed = inputs.map(parseCommand);
  for (const entry of parsed) {
    counts[isInvalid(entry) ? 'invalid' : 'valid']++;
    assert.ok(isInvalid(entry) ? entry.message.length < 6_000 : digestOf(entry), `Round ${round}`);
  }
  const sent = JSON.parse(JSON.stringify(parsed));
  assert.deepEqual(unpackRows(JSON.parse(JSON.stringify(packRows(parsed)))), sent, `Not as packed: round ${round}`);
}
console.log(JSON.stringify(counts));
