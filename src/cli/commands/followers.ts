import { Command, Option } from 'commander';
import type { ParkingKind } from '../../contract/followers.js';
import { shopCommand, type ShopFlags } from '../options.js';

/* What the commands for handlers and for webhooks have in common. */

export const afterOption = () =>
  new Option('--after <cursor>', 'start after this cursor: 0 is the oldest event kept, "now" the newest');

export const eventsOption = (description: string) =>
  new Option('--events <types>', description).argParser((types, earlier: string[] = []) => [
    ...earlier,
    ...types.split(',').map((type) => type.trim()),
  ]);

export function addParkingCommands(parent: Command, kind: ParkingKind): Command {
  const onParked = (name: 'parked' | 'retry' | 'discard', description: string) =>
    shopCommand(name, description)
      .argument('<name>', `the ${kind}'s name`)
      .action(async (its: string, options: ShopFlags) => (await import('../followers.js'))[name](kind, its, options));
  const event = ['--event <cursor>', 'only this one, by its cursor or number (default: all)'] as const;
  return parent
    .addCommand(onParked('parked', 'list the parked events, with their errors'))
    .addCommand(
      onParked('retry', 'try the events again that were given up on, and then those behind them').option(...event),
    )
    .addCommand(
      onParked('discard', 'drop the events that were given up on, and let those behind them go on').option(...event),
    );
}
