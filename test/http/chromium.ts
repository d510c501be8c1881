import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';

const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

const skipped = !executablePath && process.env.CI !== 'true';
if (skipped) process.stderr.write('\nSKIPPING the browser tests: there is no chromium on PATH.\n\n');

export const describeInChromium = skipped ? describe.skip : describe;

export function launchChromium() {
  if (!executablePath) throw new Error('There is no chromium on PATH, and CI may not skip the browser tests');
  const args = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((name) => `--disable-${name}`);
  return createRequire(import.meta.url)('playwright-core').chromium.launch({ executablePath, args });
}
