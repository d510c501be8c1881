import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runCommand, startCommand } from '../support/command.js';
import { openShop, sharedRedisUrl } from '../support/shop.js';

const onSharedRedis = (options) => ({ ...options, env: { REDIS_URL: sharedRedisUrl, ...options?.env } });

export const start = (args, options?) => startCommand(args, onSharedRedis(options));

export const run = (args, options?) => runCommand(args, onSharedRedis(options));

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
