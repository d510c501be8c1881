import { Command } from 'commander';

export default new Command('serve')
  .description('run the service')
  .action(async () => (await import('../serve.js')).serve());
