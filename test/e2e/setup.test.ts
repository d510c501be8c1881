import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { node, temporaryFolder } from './support.js';

const ENSURE = "import('./scripts/redis-server.js').then((module) => module.ensureRedisServer())";
const INSTALLS = 'case "$*" in *install*) /bin/cp "$PATH/package" "$PATH/redis-server";; esac';

/** Runs the set-up's last step with nothing on PATH but these stand-ins, each a line of shell. */
function ensureRedisWith(programs) {
  const PATH = temporaryFolder();
  const all = { sudo: 'exec "$@"', package: 'echo Redis server v=7.0.15', ...programs };
  for (const [name, body] of Object.entries(all)) {
    writeFileSync(join(PATH, name), `#!/bin/sh\necho "ran ${name} $*" >&2\n${body}\n`, { mode: 0o755 });
  }
  return node(['-e', ENSURE], { env: { PATH } });
}

test('a missing server comes from apt, announced first, and its system service is turned off', async () => {
  const { code, stderr } = await ensureRedisWith({ 'apt-get': INSTALLS, systemctl: '[ "$1" != cat ]' });
  expect(code).toBe(0);
  expect(stderr).toMatch(/^\[setup] No Redis server.*ran apt-get install .* redis-server\n.*ran systemctl disable/s);
});

test("a system service that was there before is the user's, and is left running", async () => {
  const { code, stderr } = await ensureRedisWith({ 'apt-get': INSTALLS, systemctl: 'true' });
  expect(code).toBe(0);
  expect(stderr).not.toContain('disable');
});

test('without apt it comes from Homebrew', async () => {
  expect(await ensureRedisWith({ brew: INSTALLS })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('ran brew install redis'),
  });
});

test('nothing is installed where Valkey is', async () => {
  const programs = { 'apt-get': INSTALLS, 'valkey-server': 'echo Valkey server v=8.0.1' };
  expect(await ensureRedisWith(programs)).toMatchObject({ code: 0, stderr: '' });
});

test('a failed install ends with the command to run by hand', async () => {
  const { code, stderr } = await ensureRedisWith({ 'apt-get': 'exit 100' });
  expect(code).not.toBe(0);
  expect(stderr).toContain('Install one with');
});
