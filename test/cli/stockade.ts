import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAIN } from '../support/service.js';
import { openShop, sharedRedisUrl } from '../support/shop.js';

/** Starts the built command. `ended` resolves with its exit code and output. */
export function start(args, { input = '', env = {} } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    env: { ...process.env, REDIS_URL: sharedRedisUrl, ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => undefined).end(input);
  return { child, output, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

export const run = (args, options?) => start(args, options).ended;

/** Gives each test of a file a fresh shop, a scratch folder and the command aimed at that shop. */
export function useShop() {
  const context = {
    shop: undefined,
    folder: undefined,
    file(content) {
      const path = join(context.folder, `${randomUUID()}.csv`);
      writeFileSync(path, content);
      return path;
    },
    run: (args, options?) => run([...args, '--shop', context.shop.name], options),
    /** The exit code, and the fields of the JSON report. */
    async json(args, options?) {
      const { code, stdout, stderr } = await context.run([...args, '--json'], options);
      if (!stdout) throw new Error(`Exit ${code}: ${stderr}`);
      return { code, ...JSON.parse(stdout) };
    },
  };
  beforeEach(async () => {
    context.shop = await openShop();
    context.folder = mkdtempSync(join(tmpdir(), 'stockade-cli-'));
  });
  afterEach(async () => {
    await context.shop.close();
    rmSync(context.folder, { recursive: true });
  });
  return context;
}
