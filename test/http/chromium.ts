import { createRequire } from 'node:module';
import { findProgram, needing } from '../support/programs.js';

/** The headless shell comes first, since a whole browser draws a window for each tab that a test opens. */
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];
const executablePath = findProgram(...NAMES);

export const describeInChromium = needing(describe, ...NAMES);

export function launchChromium() {
  if (!executablePath) throw new Error('There is no chromium on PATH, and CI may not skip the browser tests');
  const args = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((name) => `--disable-${name}`);
  return createRequire(import.meta.url)('playwright-core').chromium.launch({ executablePath, args });
}

/**
 * Opens an operation of /docs by its link, and gives a function that sends its example. Swagger UI scrolls to the
 * operation on a timer, which loses a click if it fires between the press and the release. So this uses the keyboard.
 */
export async function openExample(page, url, key) {
  const press = (selector) => page.locator(`${selector}:enabled`).press('Enter');
  await page.goto(url);
  await press('.try-out__btn');
  await press('.auth-wrapper .authorize');
  await page.fill('.modal-ux input', key);
  await press('.modal-ux .authorize');
  await press('.modal-ux .btn-done');
  return () => press('.execute');
}
