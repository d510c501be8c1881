import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError, Option } from 'commander';
import { faults } from './faults.js';
import { AT_REST, Launcher } from './launcher.js';
import { Logbook } from './logbook.js';
import { planRounds } from './plan.js';
import { plantBug, plants } from './plants.js';
import { print, progress, summarise } from './report.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const TOPOLOGIES = ['single', 'sentinel', 'cluster'];
/** A round keeps two cores busy. More rounds than that allows take longer in all, since their background work adds up. */
const PARALLEL = Math.min(Math.ceil(availableParallelism() / 2), TOPOLOGIES.length);

const wholeNumber = (min, max) => (text) => {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
};

const options = new Command('chaos')
  .description('Loads Stockade while breaking it, and checks its promises. Exits 1 on a violation, 2 on an error.')
  .addOption(new Option('--topology <name>', 'the Redis to run on').choices([...TOPOLOGIES, 'all']).default('all'))
  .option('--seed <n>', 'decides the faults and the workload', wholeNumber(0, 2 ** 32), 1)
  .option('--commands <n>', 'at least this many, over all topologies', wholeNumber(100, 1e9), 150_000)
  .option('--faults <n>', 'over all topologies', wholeNumber(0, 1e5), 51)
  .addOption(new Option('--only <faults...>', 'strike with these kinds alone').choices(Object.keys(faults)))
  .option('--parallel <n>', 'rounds that are under load at once', wholeNumber(1, 16), PARALLEL)
  .addOption(new Option('--plant <bug>', 'run on a copy of the build with this bug').choices(Object.keys(plants)))
  .option(
    '--keep <folder>',
    'for finished rounds, which a later run skips, and for evidence (default: a temporary folder)',
  )
  .option('--json', 'print the report as JSON')
  .option('--verbose', 'print each fault as it strikes')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

async function run() {
  const { plant, topology, only } = options;
  const firstFault = plants[plant]?.revealedBy;
  const wanted = firstFault ? [firstFault] : (only ?? Object.keys(faults));
  const allows = (name) => wanted.some((kind) => faults[kind].on.includes(name));
  const topologies = TOPOLOGIES.filter((name) => (topology === 'all' || topology === name) && allows(name));
  if (topologies.length === 0) throw new Error(`${plant ?? only.join(', ')} cannot show on the ${topology} topology`);

  const launcher = new Launcher();
  const dist = plant ? await plantBug(plant, ROOT, launcher.dir) : join(ROOT, 'dist');
  const plans = planRounds({ ...options, topologies, firstFault }).map((plan) => ({
    ...plan,
    ...(plant && {
      plant,
      auctions: plants[plant].needsAuctions ?? false,
      handlers: plants[plant].needsHandlers ?? false,
    }),
  }));
  const logbook = new Logbook(options.keep, plans);
  const waiting = plans.filter((plan) => !logbook.hasFinished(plan));
  const seconds = () => Math.round(performance.now() / 100) / 10;
  const summary = () =>
    summarise(logbook.rounds, { ...options, topologies, planned: plans.length, seconds: seconds() });
  // A run that is stopped reports the rounds that it finished.
  process.once('exit', () => (options.json ? console.log(JSON.stringify(summary(), null, 2)) : print(summary())));

  async function play(plan, onRest) {
    const say = (note) => console.error(`${seconds().toFixed(1)} s  ${plan.topology} ${plan.number}: ${note}`);
    const startedAt = seconds();
    const report = await launcher.run({ ...plan, dist, evidence: logbook.folderFor(plan) }, (note) => {
      if (options.verbose) say(note);
      if (note === AT_REST) onRest();
    });
    logbook.add({ plan, ...report, seconds: Math.round(seconds() - startedAt) });
    const verdict = report.error ?? (Object.keys(report.violations).join(', ') || 'passed');
    say(`${verdict}; ${progress(summary())}`);
  }

  // The next round starts while the last comes to rest and is checked, which leaves cores idle.
  const playing = [];
  async function lane() {
    for (let plan; summary().violations === 0 && (plan = waiting.shift());) {
      await new Promise((next) => playing.push(play(plan, next).finally(next)));
    }
  }
  await Promise.all(Array.from({ length: options.parallel }, lane));
  await Promise.all(playing);
  const { violations, rounds } = summary();
  if (violations > 0) return 1;
  return rounds < plans.length ? 2 : 0;
}

try {
  process.exitCode = await run();
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
