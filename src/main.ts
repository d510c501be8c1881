#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import acceptLoss from './cli/commands/accept-loss.js';
import audit from './cli/commands/audit.js';
import backup from './cli/commands/backup.js';
import demo from './cli/commands/demo.js';
import erase from './cli/commands/erase.js';
import exportCommand from './cli/commands/export.js';
import importCommand from './cli/commands/import.js';
import keys from './cli/commands/keys.js';
import mirror from './cli/commands/mirror.js';
import prune from './cli/commands/prune.js';
import restore from './cli/commands/restore.js';
import retry from './cli/commands/retry.js';
import send from './cli/commands/send.js';
import serve from './cli/commands/serve.js';
import webhooks from './cli/commands/webhooks.js';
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
Commands use the Redis that REDIS_URL names, or else the private one that
"stockade serve" started in this folder.

Exit codes:
  0  success
  1  a "no": a rejection, mistakes in a file, a broken invariant
  2  it could not run`,
  );

// prettier-ignore
const commands = [
  serve, demo, send, importCommand, exportCommand, keys, webhooks, mirror,
  audit, prune, erase, retry, backup, restore, acceptLoss,
];
for (const command of commands) program.addCommand(command);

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
