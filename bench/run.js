import { fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { Command, Option } from 'commander';
import { chart } from './chart.js';
import { median } from './load.js';
import { baselines, headline, needs, others, plan, trial } from './plan.js';
import { publish, report } from './report.js';
import { figure } from './tables/rows.js';

const MEASURE = fileURLToPath(new URL('measure.js', import.meta.url));

const program = new Command('npm run bench --')
  .argument('[names...]', `the measurements to make, by default all: ${Object.keys(plan).join(', ')}`)
  .option('--runs <n>', 'runs of each measurement (default: 3 of the headline figures, 1 of the others)', Number)
  .option('--json <file>', 'save each run as it ends, and go on from those that the file has')
  .addOption(new Option('--saved', 'measure nothing, and show what the file has').implies({ runs: 0 }))
  .option('--again', 'drop what the file has of the named measurements first')
  .option('--publish', 'rewrite the figures and the chart in docs/')
  .parse();
const options = program.opts();
const names = new Set(program.args.length > 0 ? program.args : Object.keys(plan));
for (const name of names) {
  if (!Object.hasOwn(plan, name)) program.error(`There is no measurement named ${name}`);
  if (needs[name]) names.add(needs[name]);
}
if (options.publish && (program.args.length > 0 || options.runs > 0)) program.error('--publish needs the default run');
if (options.saved && !existsSync(options.json ?? '')) program.error('--saved needs the --json file of an earlier run');

const saved = options.json && existsSync(options.json) ? JSON.parse(readFileSync(options.json, 'utf8')) : {};
const { best = {}, runs = {}, medians = {} } = saved;
if (options.again) for (const name of program.args) for (const kept of [runs, medians]) delete kept[name];
const failed = new Set();

/** Resolves when every measurement that has begun has ended. */
let allEnded = Promise.resolve();

/**
 * Makes a measurement, and hands its figures to `onChecked` once its books are checked. It resolves as soon as the
 * timing is over, so that the next can start its servers and set up meanwhile. That one times nothing until this ends.
 */
async function measure(label, settings, onChecked) {
  const startedAt = performance.now();
  const child = fork(MEASURE, [JSON.stringify(settings)], { stdio: ['ignore', 'pipe', 'inherit', 'ipc'] });
  async function finish() {
    const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    if (code !== 0) {
      console.error(`${label} failed`);
      return failed.add(label);
    }
    const figures = JSON.parse(output);
    const shown = Object.entries(figures.loads?.at(-1) ?? figures).flatMap(([name, value]) =>
      typeof value === 'number' ? `${name} ${figure(value)}` : [],
    );
    const seconds = ((performance.now() - startedAt) / 1000).toFixed(0);
    console.error(`${label.padEnd(24)} ${seconds.padStart(3)} s  ${shown.join(', ')}`);
    onChecked(figures);
  }
  allEnded = Promise.all([allEnded.then(() => child.send('alone', () => undefined)), finish()]);
  await Promise.race([once(child, 'message'), allEnded]);
}

/** Gives nothing unless every candidate was measured. */
async function tune(name) {
  const { candidates } = baselines[name];
  const tried = [];
  for (const settings of candidates) {
    await measure(`tuning ${name}`, { ...trial, ...settings }, ({ rate }) => tried.push({ settings, rate }));
  }
  await allEnded;
  if (tried.length === candidates.length) return tried.sort((x, y) => y.rate - x.rate)[0].settings;
}

/** Takes the median of each number, however deep it lies, but a median would hide a run that went wrong. */
function medianRun(values, key) {
  const [first] = values;
  if (typeof first === 'number') return key === 'errors' || key === 'stalled' ? Math.max(...values) : median(values);
  if (typeof first !== 'object') return first;
  const inner = Object.keys(first).map((key) => [
    key,
    medianRun(
      values.map((value) => value[key]).filter((value) => value !== undefined),
      key,
    ),
  ]);
  return Array.isArray(first) ? inner.map(([, value]) => value) : Object.fromEntries(inner);
}

/** A run of which a part failed is made again. */
const wholeRuns = (name) => (runs[name] ?? []).filter((figures) => !figures.failed);

async function run(name, round) {
  if (wholeRuns(name).length >= round) return;
  if (needs[name]) {
    await allEnded;
    if (!medians[needs[name]]) return failed.add(name);
  }
  const settings = needs[name] ? plan[name](medians) : plan[name];
  const tuned = settings.best && (best[settings.best] ??= await tune(settings.best));
  if (settings.best && !tuned) return failed.add(name);
  await measure(`${name} #${round}`, { ...tuned, ...settings }, (figures) => {
    runs[name] = [...wholeRuns(name), figures];
    medians[name] = medianRun(runs[name]);
    if (options.json) writeFileSync(options.json, JSON.stringify({ medians, best, runs }, null, 2));
    for (const part of figures.failed ?? []) failed.add(`${name}.${part}`);
  });
}

for (const [group, rounds] of [
  [headline, options.runs ?? 3],
  [others, options.runs ?? 1],
]) {
  // Round by round, so that a slow spell of the machine falls on everyone alike.
  for (let round = 1; round <= rounds; round++) {
    for (const name of Object.keys(group)) if (names.has(name)) await run(name, round);
  }
}
await allEnded;

const tables = report(medians, best);
console.log(tables);
if (failed.size > 0) {
  console.error(`Failed: ${[...failed].join(', ')}`);
  process.exitCode = 1;
} else if (options.publish) await publish(tables, chart(medians));
