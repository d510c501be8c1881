import { Command } from 'commander';

export default new Command('serve')
  .summary('run the service')
  .description('Run the service until SIGTERM or Ctrl-C. Without REDIS_URL it runs a private Redis too.')
  .option('--local', 'run a private Redis even when NODE_ENV is production')
  .addHelpText(
    'after',
    `
Settings come from the environment. The main ones, with docs/settings.md giving all:
  REDIS_URL          redis://user:password@host:port/db, or rediss://
  HOST, PORT         where HTTP listens (default: 127.0.0.1, 3000)
  STOCKADE_SHOPS     comma-separated shops to serve (default: main)
  STOCKADE_ROLE      all, worker or api (default: all)
  STOCKADE_API_KEY   the key for HTTP (default: generated, in the data folder)
  STOCKADE_DATA_DIR  the data folder (default: .stockade)`,
  )
  .action(async (options: { local?: boolean }) => (await import('../serve.js')).serve(options));
