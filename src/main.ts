#!/usr/bin/env node
import { readdirSync } from 'node:fs';
import { Command } from 'commander';
import { messageOf } from './contract/errors.js';

const program = new Command('stockade').description('Order processing that never oversells.');

for (const file of readdirSync(new URL('cli/commands', import.meta.url)).filter((name) => name.endsWith('.js'))) {
  program.addCommand(((await import(`./cli/commands/${file}`)) as { default: Command }).default);
}

try {
  await program.parseAsync();
} catch (error) {
  console.error(messageOf(error));
  process.exit(2);
}
