import { cp, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { commandTypes } from '../../src/contract/commands.js';
import { checkPort } from '../../src/local/free-port.js';
import { eventually } from '../support/redis-node.js';
import { seeded } from '../support/random.js';
import { until } from '../support/shop.js';
import { DROPS } from '../workload/mixes.js';
import { Workload } from '../workload/workload.js';
import { chaos, dir, ROOT, RUN_LIMIT_MS } from './command.js';
import { faults } from './faults.js';
import { planRounds } from './plan.js';
import { plantBug, plants } from './plants.js';

/**
 * A seed does not fix the timing, so a run this short may never meet the planted bug, or may end at another sign of it,
 * such as a shop that stops. Another seed then gets its turn.
 */
async function expectCaught(args, kinds, seed = 1) {
  const report = await chaos(`${args} --seed ${seed} --keep ${join(dir, `seed-${seed}`)}`).ended;
  const found = report.findings.map(({ kind }) => kind).join();
  if (report.code !== 2 && !kinds.test(found) && seed < 6) return expectCaught(args, kinds, seed + 1);
  expect(report.code).toBe(1);
  expect(found).toMatch(kinds);
  return report;
}

test(
  'it catches a worker that does not wait for replicas, and keeps the evidence',
  async () => {
    const args = '--plant no-replica-wait --topology sentinel --commands 3000 --faults 2';
    const report = await expectCaught(args, /(lost|changed)-result/);
    expect(await readdir(report.findings[0].evidence)).toEqual(
      expect.arrayContaining(['state.json', 'round.log', 'script.log', 'a-commands.jsonl', 'a-events.jsonl']),
    );
  },
  RUN_LIMIT_MS,
);

test(
  "it catches a worker that keeps its cache after another's commit",
  async () => {
    await expectCaught('--plant stale-cache --topology single --commands 3000 --faults 1', /wrong-(event|final-state)/);
  },
  RUN_LIMIT_MS,
);

test(
  'it catches a worker that deletes rows before PostgreSQL has committed them',
  async () => {
    const args = '--plant leaves-before-archived --topology single --commands 1000 --faults 1';
    await expectCaught(args, /lost-from-archive/);
  },
  RUN_LIMIT_MS,
);

test('Ctrl-C leaves no server and no file behind', async () => {
  const { child, ended } = chaos('--topology single --commands 1000000');
  const log = await until(async () => (await readdir(dir, { recursive: true })).find((file) => file.endsWith('.log')));
  const [, port] = await until(async () =>
    /port=(\d+)[^]*Ready to accept/.exec(await readFile(join(dir, log), 'utf8')),
  );
  child.kill('SIGINT');
  expect((await ended).code).toBe(2);
  expect(await readdir(dir)).toEqual([]);
  await eventually('the port to be free', () => checkPort(Number(port)).then(() => true));
});

test('a run goes on from the rounds that it kept, and refuses those of another run', async () => {
  const options = { topologies: ['single'], seed: 1, commands: 400_000, faults: 0 };
  const kept = planRounds(options).map((plan) => ({ plan, counts: { accepted: 7 }, faults: [], violations: {} }));
  const lines = [{ ...kept[0], error: 'It broke' }, ...kept].map((round) => `${JSON.stringify(round)}\n`);
  await writeFile(join(dir, 'rounds.jsonl'), lines.join(''));
  const args = `--topology single --commands 400000 --faults 0 --keep ${dir}`;
  expect(await chaos(args).ended).toMatchObject({ code: 0, rounds: 2, commands: 14, errors: [{ error: 'It broke' }] });
  expect(await chaos(`${args} --seed 2`).ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('other options'),
  });
});

test.each(Object.keys(plants))('%s applies to this build, and is an error on one that has changed', async (name) => {
  // The rest of the build would only take time to copy.
  const [sound, planted, again] = ['sound', 'planted', 'again'].map((it) => join(dir, it));
  for (const folder of new Set(plants[name].patches.map(([it]) => it))) {
    await cp(join(ROOT, 'dist', folder), join(sound, 'dist', folder), { recursive: true });
  }
  await plantBug(name, sound, planted);
  await expect(plantBug(name, planted, again)).rejects.toThrow(`Cannot plant ${name}`);
});

test('the workload has every kind of command', () => {
  expect(new Set(new Workload(seeded(1), DROPS).deck)).toEqual(new Set(commandTypes));
});

test('a plan follows from its seed, adds up, and has every fault that its topology allows', () => {
  const options = { topologies: ['single', 'sentinel', 'cluster'], seed: 7, commands: 1_000_001, faults: 52 };
  const rounds = planRounds(options);
  expect(planRounds(options)).toEqual(rounds);
  expect(planRounds({ ...options, seed: 8 })).not.toEqual(rounds.map((round) => ({ ...round, seed: 8 })));
  expect(rounds.reduce((sum, { commands }) => sum + commands, 0)).toBe(1_000_001);
  expect(rounds.flatMap((round) => round.faults)).toHaveLength(52);
  expect(new Set(rounds.map(({ cacheMb }) => cacheMb))).toEqual(new Set([1, undefined]));
  for (const [kind, { on }] of Object.entries(faults)) {
    const struck = rounds.filter((round) => round.faults.includes(kind)).map(({ topology }) => topology);
    expect(new Set(struck)).toEqual(new Set(on));
  }
});
