#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { messageOf } from './contract/errors.js';
import { inPlainWords } from './redis/pressure.js';

const COULD_NOT_RUN = 2;

const { version } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

const program = new Command('stockade')
  .description('Order processing that never oversells.')
  .version(version)
  .enablePositionalOptions()
  .addHelpText(
    'after',
    `
Commands use the Redis that REDIS_URL names, or else the private one that
"stockade serve" started in this folder.

Exit codes:
  0  success
  1  a "no": a rejection, mistakes in a file, a broken invariant
  2  it could not run`,
  );

// prettier-ignore
const names = [
  'serve', 'demo', 'shops', 'send', 'import', 'export', 'plugins', 'keys', 'handlers', 'webhooks', 'mirror',
  'delivery', 'archive', 'audit', 'prune', 'erase', 'retry', 'backup', 'restore', 'accept-loss',
];
// Loading is most of what a short command takes, so the others are loaded only to be listed.
const named = names.filter((name) => name === process.argv[2]);
for (const name of named.length > 0 ? named : names) {
  program.addCommand(((await import(`./cli/commands/${name}.js`)) as { default: Command }).default);
}

/** Commander exits with 1 on a usage error, which here would mean a "no". */
function setUsageExit(command: Command): void {
  command.exitOverride(({ exitCode }) => process.exit(exitCode && COULD_NOT_RUN));
  command.commands.forEach(setUsageExit);
}
setUsageExit(program);

function fail(error: unknown): never {
  console.error(`error: ${inPlainWords(messageOf(error))}`);
  process.exit(COULD_NOT_RUN);
}

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => error.code === 'EPIPE' || fail(error));

await program.parseAsync().catch(fail);
