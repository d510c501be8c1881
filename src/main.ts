#!/usr/bin/env node
import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { messageOf } from './contract/errors.js';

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
Commands use the Redis that REDIS_URL names, or else the private one that "stockade serve" started here.
Exit codes: 0 for success, 1 for a "no" (a rejection, a broken invariant, mistakes in a file), 2 if it could not run.`,
  );

for (const file of readdirSync(new URL('cli/commands', import.meta.url)).filter((name) => name.endsWith('.js'))) {
  program.addCommand(((await import(`./cli/commands/${file}`)) as { default: Command }).default);
}

/** Commander exits with 1 on a usage error, which here would mean a "no". */
function setUsageExit(command: Command): void {
  command.exitOverride(({ exitCode }) => process.exit(exitCode && COULD_NOT_RUN));
  command.commands.forEach(setUsageExit);
}
setUsageExit(program);

function fail(error: unknown): never {
  console.error(`error: ${messageOf(error)}`);
  process.exit(COULD_NOT_RUN);
}

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => error.code === 'EPIPE' || fail(error));

await program.parseAsync().catch(fail);
