// Makes one measurement, in a process of its own that plays the callers.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { contenders } from './contenders.js';
import { openStage } from './stage.js';

const folder = new URL('experiments/', import.meta.url);
const modules = await Promise.all(readdirSync(folder).map((file) => import(new URL(file, folder))));
const experiments = Object.assign({}, ...modules);

const {
  experiment = 'throughput',
  contender: name = 'stockade',
  limitMinutes = 2,
  ...settings
} = JSON.parse(process.argv[2]);
const stage = await openStage(settings);
async function giveUp(why) {
  console.error(why);
  await stage.close();
  process.exit(1);
}
const startLimit = () => setTimeout(giveUp, limitMinutes * 60_000, 'The measurement took too long');
let limit = startLimit();
for (const event of ['SIGINT', 'SIGTERM', 'uncaughtException']) process.on(event, giveUp);

/** The measurement before this one may still be checking its books, and nothing is timed until it has ended. */
stage.untilAlone = async () => {
  clearTimeout(limit);
  if (process.send) await once(process, 'message');
  limit = startLimit();
};

const contender = await contenders[name](stage, settings);
// A throughput waits only after its set-up.
if (experiment !== 'throughput') await stage.untilAlone();
const figures = await experiments[experiment](stage, contender, settings);
process.send?.('timed');
await contender.verify();
await stage.close();
process.stdout.write(`${JSON.stringify(figures)}\n`, () => process.exit());
