import { basename, relative } from 'node:path';
import type { Logger } from 'pino';
import { DEFAULT_SHOP } from '../contract/names.js';
import { describeTarget } from '../redis/target.js';
import type { DataFolder } from '../settings/data-folder.js';
import type { Settings } from '../settings/service.js';

const MOST_NAMED = 20;

interface Started {
  url: string;
  plugins: string[];
  settings: Settings;
  /** Unless the key was given. */
  keyFile: string | undefined;
  /** If Redis is the private one. */
  privateFolder: DataFolder | undefined;
}

/** Says where everything is: as a table to a person, and as one record to a log collector. It names no secret. */
export function welcome(log: Logger, { url, plugins, settings, keyFile, privateFolder }: Started): void {
  const { shops, role, strategy, redis } = settings;
  const shop = shops.includes(DEFAULT_SHOP) ? '' : ` --shop ${shops[0]}`;
  const facts = {
    ...(role !== 'worker' && { Console: `${url}/admin`, Board: `${url}/admin/queues`, 'API docs': `${url}/docs` }),
    ...(plugins.length > 0 && { 'Plug-ins': plugins.join(', ') }),
    Key: `in ${keyFile ?? 'STOCKADE_API_KEY'} (to log in, give it as the password, with any user name)`,
    Redis: describeTarget(redis) + (privateFolder ? `, private; its URL is in ${privateFolder.redisUrlFile}` : ''),
    'Try next': `${ownCommand()} send create-user --user-id ada --funds 100${shop}`,
  };
  const listed = shops.length > MOST_NAMED ? `${shops.length} shops` : shops.join(', ');
  const heading = `Stockade is serving ${listed} at ${url} (role ${role}, strategy ${strategy})`;
  if (!process.stdout.isTTY) return log.info({ url, guide: facts }, heading);
  const rows = Object.entries(facts).map(([name, fact]) => `  ${name.padEnd(11)}${fact}`);
  console.log(['', heading, '', ...rows, ''].join('\n'));
}

/** How this user runs the command: from a project's dependencies, from PATH or from a checkout. */
function ownCommand(): string {
  const script = process.argv[1]!;
  if (basename(script) !== 'stockade') return `node ${relative('.', script)}`;
  return script.includes('node_modules') ? 'npx stockade' : 'stockade';
}
