/*
 * Compiles and runs the TypeScript on every page.
 *
 * A block whose first line is a comment such as `// src/app.ts` is that file, and a later one of that name goes on with
 * it. Files named `*.test.ts` are run. A page's other blocks make one script, which runs from top to bottom on an empty
 * shop, with `shop` as its client. There, `console.log(x); // => y` asserts that x matches y, and no command may be
 * rejected unless the script names the reason. Generated blocks are copies of files that have tests of their own.
 */
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ShopClient } from '../../src/client/index.js';
import { startTestService } from '../../src/local/test-service.js';
import { expectToCompile, launch, node, ROOT, temporaryFolder } from '../e2e/support.js';
import { until } from '../support/shop.js';
import { filesIn, PAGES, read } from './support.js';

const GIVEN = `
declare const shop: import('stockade/client').ShopClient;
declare function shown(actual: unknown, expected: unknown): void;`;

const blocksOf = (page, language) => [
  ...read(page)
    .replace(/<!-- generated: .*?<!-- end -->/gs, (part) => part.replace(/.+/g, ''))
    .matchAll(new RegExp(`^\`\`\`${language}\n(?:// (\\S+\\.ts)\\b.*\n)?([^]*?)^\`\`\``, 'gm')),
];

const files = { 'package.json': '{ "type": "module" }', 'given.d.ts': GIVEN };
const scripts = [];
for (const page of PAGES) {
  const lines = [];
  for (const { 1: name, 2: code, index, input } of blocksOf(page, 'ts')) {
    const path = `${page}/${name}`;
    // A module has one default export, so a later one takes its place.
    if (name) files[path] = ((files[path] ?? '') + code).replace(/^export default .*\n(?=[^]*^export default)/m, '');
    // Each line keeps its number, so that an error points at the page.
    else code.split('\n').forEach((line, i) => (lines[input.slice(0, index).split('\n').length + i] = line));
  }
  if (lines.length === 0) continue;
  scripts.push(page);
  files[`${page}.ts`] = lines.join('\n').replace(/console\.log\((.*)\); \/\/ => (.*)/g, 'shown($1, $2);');
}
for (const path of filesIn('examples', /^(recipes\/)?[^/]+\.ts$/)) files[path] = read(path);
const { compilerOptions } = JSON.parse(blocksOf('docs/tutorial.md', 'json')[0][2]);
files['tsconfig.json'] = JSON.stringify({ compilerOptions: { ...compilerOptions, rootDir: '.', outDir: undefined } });

let folder, service;
const built = (path) => join(folder, 'project', path.replace(/\.ts$/, '.js'));

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), 'stockade-docs-'));
  for (const [name, text] of Object.entries(files)) {
    const path = join(folder, 'project', name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  // The project has Stockade, and the folder above it every other package.
  mkdirSync(join(folder, 'project/node_modules'));
  symlinkSync(ROOT, join(folder, 'project/node_modules/stockade'));
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  service = await startTestService();
  process.env.REDIS_URL = service.redisUrl;
  globalThis.shop = service.client;
  globalThis.shown = (actual, expected) => expect([actual]).toMatchObject([expected]);
  await expectToCompile(join(folder, 'project'));
});
afterEach(() => jest.restoreAllMocks());
afterAll(async () => {
  delete process.env.REDIS_URL;
  delete globalThis.shop;
  delete globalThis.shown;
  await service?.stop();
  rmSync(folder, { recursive: true });
});

test('no page has JavaScript, which nothing would check', () => {
  expect(PAGES.filter((page) => blocksOf(page, '(?:js|javascript|typescript)').length > 0)).toEqual([]);
});

test.each(scripts)('the code of %s does what it shows', async (page) => {
  await service.reset();
  jest.spyOn(console, 'log').mockImplementation(() => {});
  const send = jest.spyOn(ShopClient.prototype, 'send');
  await import(pathToFileURL(built(`${page}.ts`)).href);
  const results = await Promise.all(send.mock.results.map(({ value }) => value));
  expect(results.filter(({ reason }) => reason && !files[`${page}.ts`].includes(`'${reason}'`))).toEqual([]);
});

test.each(Object.keys(files).filter((path) => path.endsWith('.test.ts')))('%s passes', async (path) => {
  const run = await node([built(path)], { cwd: dirname(built(path)) });
  const count = files[path].match(/^test\(/gm).length;
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining(`pass ${count}\n`) });
});

test('the guide to plug-ins begins with what `plugins new` writes', async () => {
  const cwd = temporaryFolder();
  expect(await node([join(ROOT, 'dist/main.js'), 'plugins', 'new', 'bonus'], { cwd })).toMatchObject({ code: 0 });
  const [plugin, tests] = blocksOf('docs/plugins.md', 'ts');
  for (const [, name, code] of [plugin, tests]) expect(readFileSync(join(cwd, 'bonus', name), 'utf8')).toBe(code);
});

test('the plain BullMQ producer buys once, however often it runs', async () => {
  await service.reset();
  const first = await node([built('examples/bullmq-producer.ts')]);
  expect(first).toMatchObject({ code: 0, stderr: '' });
  expect(JSON.parse(first.stdout)).toMatchObject({ type: 'purchase-item', status: 'accepted' });
  const second = await node([built('examples/bullmq-producer.ts')]);
  expect(JSON.parse(second.stdout)).toEqual({ ...JSON.parse(first.stdout), replayed: true });
  expect(await service.client.user('knight')).toMatchObject({ funds: 70, items: ['sword'] });
});

test('the journal follower resumes from its cursor after a kill', async () => {
  const cursorFile = join(temporaryFolder(), 'cursor');
  async function followUntilKilled(userId) {
    const follower = launch(built('examples/journal-follower.ts'), [cursorFile]);
    await service.client.createUser({ id: userId, userId });
    const { cursor } = await service.client.events();
    await until(() => existsSync(cursorFile) && readFileSync(cursorFile, 'utf8') === cursor);
    await follower.stop('SIGKILL');
    return follower
      .output()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  }
  const before = await followUntilKilled('before');
  await service.client.createUser({ id: 'between', userId: 'between' });
  const after = await followUntilKilled('after');
  expect(after.map((event) => event.userId)).toEqual(['between', 'after']);
  expect([...before, ...after]).toEqual((await service.client.events()).items);
});
