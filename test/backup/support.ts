import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { connect } from '../../src/client/index.js';
import { serverProgram } from '../../src/local/installed.js';
import { temporaryFolder } from '../e2e/support.js';
import { afterwards, own } from '../support/clean-up.js';
import { runCommand } from '../support/command.js';
import { findProgram } from '../support/programs.js';
import { openShop } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';

export const stockade = (cwd, args, env = {}) => runCommand(args, { cwd, env: { PORT: '0', ...env } });
export const refused = (...parts) => ({ code: 2, stderr: expect.stringMatching(new RegExp(parts.join('[^]*'))) });

export const redisDir = (folder, ...names) => join(folder, '.stockade/redis', ...names);
export const privateUrl = (folder) => readFileSync(join(folder, '.stockade/redis-url'), 'utf8').trim();

export function aofFile(folder, ending) {
  const dir = redisDir(folder, 'appendonlydir');
  return join(
    dir,
    readdirSync(dir).find((name) => name.endsWith(ending)),
  );
}

export async function clientOf(folder) {
  const shop = await connect({ dataDir: join(folder, '.stockade') });
  afterwards(() => shop.close());
  return shop;
}

/** Gives a shop on this Redis a user, Ada, and leaves no worker behind. */
export async function seed(url, name, funds) {
  const shop = await openShop({ url, name });
  await shop.send('create-user', { userId: 'ada', funds });
  await shop.close();
}

/** A server whose shop `main` has Ada with these funds. */
export async function seededServer(funds, settings) {
  const { env, nodes } = await own(startSingle({ settings }));
  await seed(env.REDIS_URL, 'main', funds);
  return { env, server: nodes[0] };
}

/** A PATH whose Redis finds no room past 64 KiB in a file, until `makeRoom` is called and it starts again. */
export function smallDisk() {
  const folder = temporaryFolder();
  const script = (limit) => `#!/bin/sh\ntrap '' XFSZ\n${limit}\nexec "${findProgram(serverProgram())}" "$@"\n`;
  const write = (text) => writeFileSync(join(folder, 'redis-server'), text, { mode: 0o755 });
  write(script('ulimit -f 128'));
  const unlimited = script('');
  return { PATH: `${folder}${delimiter}${process.env.PATH}`, makeRoom: () => write(unlimited) };
}
