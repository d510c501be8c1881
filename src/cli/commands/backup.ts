import { Command } from 'commander';
import type { BackupOptions } from '../backup.js';
import { examples } from '../output.js';
import { jsonOption, shopOption } from '../options.js';

const shop = shopOption();
shop.description = 'on a cluster, the shop whose primary is saved';

export default new Command('backup')
  .description('save a snapshot of every shop, its queue and its archive, while the service runs')
  .argument('<file>', 'the RDB file to write')
  .option('--force', 'replace the file if it exists, once the new snapshot is whole')
  .option('--no-archive', "leave the archive to PostgreSQL's own backup, taken after this one")
  .addOption(shop)
  .addOption(jsonOption())
  .addHelpText('after', examples('stockade backup "shop-$(date +%F).rdb"'))
  .action(async (file: string, options: BackupOptions) => (await import('../backup.js')).backUpTo(file, options));
