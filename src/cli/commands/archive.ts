import { Command } from 'commander';
import { jsonOption, type ShopFlags, shopOption } from '../options.js';
import { examples } from '../output.js';

const status = new Command('status')
  .description('show what has moved, and whether it can be read; exit 1 if it cannot')
  .addOption(shopOption())
  .action(async (options: ShopFlags) => (await import('../archive.js')).status(options));

const restore = new Command('restore')
  .description('load the archives that "stockade backup" saved, beside whatever the database has')
  .argument('<file>', 'the .archive file beside a snapshot')
  .action(async (file: string, options: ShopFlags) => (await import('../archive.js')).restore(file, options));

const compact = new Command('compact')
  .summary('delete the versions that only an earlier backup of Redis would need')
  .description(
    'Delete earlier versions of rows, and moves that a restore took back.\n' +
      'A backup of Redis from before this then needs the archive that was saved with it.',
  )
  .addOption(shopOption())
  .action(async (options: ShopFlags) => (await import('../archive.js')).compact(options));

export default new Command('archive')
  .summary('look after the archive in PostgreSQL')
  .description('Look after what workers move to PostgreSQL when STOCKADE_ARCHIVE_URL is set.')
  .addCommand(status.addOption(jsonOption()))
  .addCommand(restore.addOption(jsonOption()))
  .addCommand(compact.addOption(jsonOption()))
  .addHelpText('after', examples('stockade archive status', 'stockade archive restore shop.rdb.archive'));
