import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { connect } from '../../src/client/index.js';
import { serveIn, temporaryFolder } from '../e2e/support.js';
import { afterwards } from '../support/clean-up.js';
import { runCommand } from '../support/command.js';

function folderWith(files) {
  const cwd = temporaryFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), typeof text === 'string' ? text : JSON.stringify(text));
  }
  return cwd;
}

const IMPORT = "import { command, definePlugin } from 'stockade/plugin';";

/** Its command `fail` throws on line 7. */
const sourceOf = (name, head = IMPORT, exported = 'export default', decide = 'decide') => `${head}

const fail = command('fail', {
  scope: 'order',

  ${decide}() {
    throw new Error('on purpose');
  },
});
${exported} definePlugin({ name: '${name}', version: 2, commands: [fail] });
`;
const typed = (name) => sourceOf(name, `${IMPORT} interface Unused { name: string }`);
const common = (name) =>
  sourceOf(name, "const { command, definePlugin } = require('stockade/plugin');", 'module.exports =');

test("files, folders and packages load, are named in the welcome, and fail at the author's line", async () => {
  const cwd = folderWith({
    'a.ts': typed('a'),
    'b.mjs': sourceOf('b'),
    'c.cjs': common('c'),
    'd/index.ts': typed('d'),
    'e/package.json': { name: 'some-e', type: 'module', exports: './src/e.ts' },
    'e/src/e.ts': typed('e'),
    'node_modules/f/package.json': { name: 'f', type: 'module', exports: './f.js' },
    'node_modules/f/f.js': sourceOf('f'),
    'node_modules/@some/g/package.json': { name: '@some/g', main: 'g.js' },
    'node_modules/@some/g/g.js': common('g'),
    'h, too.mts': typed('h'),
  });
  const url = pathToFileURL(join(cwd, 'h, too.mts')).href.replace(',', '%2C');
  const service = await serveIn(cwd, { STOCKADE_PLUGINS: `a.ts, ./b.mjs,${cwd}/c.cjs,d,./e,f,@some/g,${url}` });
  const shop = await connect({ dataDir: join(cwd, '.stockade') });
  afterwards(() => shop.close());

  const files = { a: 'a.ts', b: 'b.mjs', c: 'c.cjs', d: 'index.ts', e: 'e.ts', f: 'f.js', g: 'g.js', h: 'too.mts' };
  for (const [name, file] of Object.entries(files)) {
    await expect(shop.send({ id: name, type: `${name}.fail` })).rejects.toThrow(`${file}:7)`);
  }
  const names = Object.keys(files).map((name) => `${name} (version 2)`);
  expect(service.output()).toContain(`"Plug-ins":"${names.join(', ')}"`);
});

test('serve names every plug-in that cannot be loaded, and exits', async () => {
  const cwd = folderWith({
    'good.ts': typed('one'),
    'twin.ts': typed('one'),
    'syntax.ts': `${IMPORT}\n\nconst = 1;`,
    'async.ts': sourceOf('slow', IMPORT, 'export default', 'async decide'),
    'empty.js': '',
  });
  const env = { PORT: '0', STOCKADE_PLUGINS: 'good.ts,twin.ts,missing.ts,syntax.ts,async.ts,empty.js' };
  const { code, stderr } = await runCommand(['serve'], { cwd, env });
  expect(code).toBe(2);
  expect(stderr.trimEnd().split('\n')).toEqual([
    'error: Cannot load the plug-ins:',
    '  - twin.ts: another is also named "one"',
    `  - missing.ts: there is no such file, folder or package, as seen from ${cwd}`,
    expect.stringMatching(/^ {2}- syntax\.ts: .*Unexpected token.*syntax\.ts:3:\d+$/),
    expect.stringMatching(/^ {2}- async\.ts: Command "fail": decide cannot be async .* \(async\.ts:3\)$/),
    '  - empty.js: its default export must be what definePlugin gives',
  ]);
});

test.each([
  ['../up', 'its name must be'],
  ['order', "taken by the shop's own events"],
  ['used', 'is not an empty folder'],
  ['file', 'is not an empty folder'],
])('"plugins new %s" is refused, and writes nothing', async (name, problem) => {
  const cwd = folderWith({ 'used/index.ts': 'mine', file: 'mine' });
  const refused = await runCommand(['plugins', 'new', name], { cwd });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(problem) });
  expect(readdirSync(cwd, { recursive: true }).sort()).toEqual(['file', 'used', 'used/index.ts']);
});
