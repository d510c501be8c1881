import { Command, InvalidArgumentError, Option } from 'commander';
import { STRATEGY_NAMES } from '../../contract/names.js';
import type { DemoOptions } from '../demo.js';
import { examples } from '../output.js';
import { jsonOption } from '../options.js';

/** The demo keeps every answer in memory, to check them. */
const MOST = 1_000_000;

function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MOST}.`);
}

export default new Command('demo')
  .summary('watch a drop, a market and a waiting list run on a throwaway service')
  .description(
    'Runs a drop, a small market and a waiting list on a throwaway service, and checks the outcome. It touches no real data.',
  )
  .option('--buyers <count>', 'how many race', parseCount, 100_000)
  .option('--units <count>', 'how many are for sale', parseCount, 1_000)
  .addOption(new Option('--strategy <name>', 'how commits are guarded').choices(STRATEGY_NAMES).default('script'))
  .addOption(jsonOption())
  .addHelpText('after', examples('stockade demo', 'stockade demo --buyers 20000 --units 5000 --strategy watch'))
  .action(async (options: DemoOptions) => (await import('../demo.js')).demo(options));
