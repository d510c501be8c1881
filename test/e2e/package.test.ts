import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterwards } from '../support/clean-up.js';
import { openShop, sharedRedisUrl } from '../support/shop.js';
import { expectToCompile, node, ROOT, run, temporaryFolder } from './support.js';

const PACKAGE_IMPORT = /(?:^(?:import|export) .*from |\b(?:require|import)\()['"]((?:@[^/]+\/)?\w[^/'"]*)/gm;

const read = (name) => readFileSync(join(ROOT, name), 'utf8');
const readJson = (name) => JSON.parse(read(name));

let tarballs, whole, light;
beforeAll(async () => {
  tarballs = mkdtempSync(join(tmpdir(), 'stockade-packed-'));
  const pack = async (program, ...args) =>
    JSON.parse((await run(program, [...args, '--ignore-scripts', '--json', '--pack-destination', tarballs])).stdout)[0];
  [whole, light] = await Promise.all([pack('npm', 'pack'), pack(process.execPath, 'scripts/pack-client.js')]);
});
afterAll(() => rmSync(tarballs, { recursive: true }));

/** Unpacks a tarball into a project, and links in only the dependencies that it declares. */
async function install(project, { name, filename, files }) {
  const home = join(project, 'node_modules', name);
  mkdirSync(home, { recursive: true });
  await run('tar', ['-xzf', join(tarballs, filename), '-C', home, '--strip-components=1']);
  const manifest = JSON.parse(readFileSync(join(home, 'package.json'), 'utf8'));
  link(project, ...Object.keys(manifest.dependencies), '@types/node');
  return { manifest, home, files: files.map(({ path }) => path) };
}

function link(project, ...names) {
  for (const name of names) {
    const path = join(project, 'node_modules', name);
    mkdirSync(dirname(path), { recursive: true });
    if (!existsSync(path)) symlinkSync(join(ROOT, 'node_modules', name), path);
  }
}

/** A fixture as an ES module and as CommonJS. */
function bothOf(fixture, name = 'consumer') {
  const text = read(`test/e2e/fixtures/${fixture}`);
  return { [`${name}.mts`]: text, [`${name}.cts`]: text };
}

/** The recipes, as a project that has only stockade-client would import it. */
function recipes() {
  const names = readdirSync(join(ROOT, 'examples/recipes'));
  const textOf = (name) => read(`examples/recipes/${name}`).replace('stockade/client', 'stockade-client');
  return Object.fromEntries(names.map((name) => [name, textOf(name)]));
}

/** Compiles these files, by name, as a strict Nest project would. */
async function compile(cwd, sources, version?) {
  const compilerOptions = {
    // node16 is the strictest: it lets no CommonJS file import the types of an ES module.
    module: 'node16',
    target: 'es2022',
    strict: true,
    declaration: true,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
    skipLibCheck: true,
    types: ['node'],
  };
  for (const [name, text] of Object.entries(sources)) writeFileSync(join(cwd, name), text);
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: Object.keys(sources) }));
  await expectToCompile(cwd, version);
}

/** Without the flag Node would require an ES module, which Jest cannot. */
async function expectBothToPrint(expected, options, flags = ['--no-experimental-require-module']) {
  for (const args of [['consumer.mjs'], [...flags, 'consumer.cjs']]) {
    const { code, stdout, stderr } = await node(args, options);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(JSON.parse(stdout)).toEqual(expected);
  }
}

test('the packed tarball works from ES modules and CommonJS, and tests an application on stockade-client', async () => {
  const cwd = temporaryFolder();
  const { files } = await install(cwd, whole);
  expect(files.filter((path) => !/^(dist\/|docs\/|examples\/|package\.json$|[A-Z]+(\.md)?$)/.test(path))).toEqual([]);
  await install(cwd, light);
  await compile(cwd, bothOf('consumer.ts'));
  const alike = { error: true, client: true, token: true, spied: true };
  await expectBothToPrint({ total: 5, refused: true, injects: true, page: 200, copies: Array(4).fill(alike) }, { cwd });
});

test('the packed tarball runs a plug-in from a package of its own, and the test of one that it wrote', async () => {
  const cwd = temporaryFolder();
  const { home } = await install(cwd, whole);
  cpSync(join(ROOT, 'examples/plugins/auction'), join(cwd, 'node_modules/stockade-plugin-auction'), {
    recursive: true,
  });
  writeFileSync(join(cwd, 'user.mts'), read('test/e2e/fixtures/auction-user.ts'));
  const sold = await node([join(ROOT, 'node_modules/.bin/jiti'), 'user.mts'], { cwd });
  expect(sold).toMatchObject({ code: 0, stderr: '' });
  expect(JSON.parse(sold.stdout)).toMatchObject([
    { funds: 30, items: [] },
    { funds: 20, items: ['sword'] },
  ]);

  // Elsewhere, so that it has only what its own package.json names. These links are what npm would install.
  const project = join(temporaryFolder(), 'daily-gift');
  await node([join(home, 'dist/main.js'), 'plugins', 'new', 'daily-gift'], { cwd: dirname(project) });
  const { stockade, ...tools } = JSON.parse(readFileSync(join(project, 'package.json'), 'utf8')).devDependencies;
  link(project, ...Object.keys(tools), '.bin');
  symlinkSync(join(project, stockade.replace('file:', '')), join(project, 'node_modules/stockade'));
  const [tested, checked] = await Promise.all(
    ['test', 'typecheck'].map((it) => run('npm', ['run', it], { cwd: project })),
  );
  expect(tested).toMatchObject({ code: 0, stdout: expect.stringContaining('pass 2') });
  expect(checked).toMatchObject({ code: 0 });
});

test('stockade/worker serves within a Nest application, and leaves it its port, signals, logger and queues', async () => {
  const cwd = temporaryFolder();
  await install(cwd, whole);
  await install(cwd, light);
  link(cwd, '@nestjs/bullmq');
  await compile(cwd, bothOf('worker-host.ts'));
  // Redis has that port, as the application's own server would.
  const env = { REDIS_URL: sharedRedisUrl, PORT: new URL(sharedRedisUrl).port, SHOP: 'embedded' };
  const expected = { answers: [4, -1], signals: 0, logged: ['mine'], ownWorker: 'Worker', refusal: 'SettingsError' };
  // NestJS's adapter for Fastify itself requires an ES module.
  await expectBothToPrint(expected, { cwd, env }, []);
});

test('stockade-client holds no server, declares what it imports, and works without NestJS', async () => {
  const cwd = temporaryFolder();
  const { manifest, home, files } = await install(cwd, light);
  const wanted =
    /^(package\.json$|dist\/(cjs\/)?(package\.json$|(client|contract|plugin|queue|redis|settings|store|tables)\/))/;
  expect(files.filter((path) => !wanted.test(path))).toEqual([]);

  const { dependencies, peerDependencies } = manifest;
  expect(readJson('package.json').dependencies).toMatchObject(dependencies);
  // Each is weighed before it is added here: the package and all that it installs must stay under 30 MB.
  expect(Object.keys(dependencies)).toEqual(['bullmq', 'ioredis', 'p-limit', 'zod']);
  const imported = files
    .flatMap((path) => [...readFileSync(join(home, path), 'utf8').matchAll(PACKAGE_IMPORT)])
    .map(([, name]) => name)
    .filter((name) => !isBuiltin(name));
  expect(new Set(imported)).toEqual(new Set([...Object.keys(dependencies), '@nestjs/common']));
  expect(Object.keys(peerDependencies)).toEqual(['@nestjs/common', '@opentelemetry/api']);

  link(cwd, '@nestjs/common');
  await compile(cwd, bothOf('light-consumer.ts'));
  unlinkSync(join(cwd, 'node_modules/@nestjs/common'));
  const shop = await openShop();
  afterwards(() => shop.close());
  const env = { REDIS_URL: sharedRedisUrl, SHOP: shop.name };
  await expectBothToPrint({ funds: 12, read: 12, injects: true }, { cwd, env });
});

test('the recipes compile against the packed stockade-client', async () => {
  const cwd = temporaryFolder();
  await install(cwd, light);
  await compile(cwd, recipes());
});

test('TypeScript 6 compiles these consumers and the recipes too', async () => {
  const cwd = temporaryFolder();
  await install(cwd, whole);
  await install(cwd, light);
  link(cwd, '@nestjs/bullmq');
  const consumers = ['consumer', 'worker-host', 'light-consumer'].map((name) => bothOf(`${name}.ts`, name));
  await compile(cwd, Object.assign(recipes(), ...consumers), 6);
});

test('a copy of the storefront compiles and passes its own tests, on the packed packages', async () => {
  const cwd = temporaryFolder();
  const { home } = await install(cwd, whole);
  await install(cwd, light);
  cpSync(join(home, 'examples/storefront'), cwd, { recursive: true });
  const { dependencies, devDependencies } = readJson('examples/storefront/package.json');
  const [declared, ours] = [{ ...dependencies, ...devDependencies }, readJson('package.json')];
  expect({ ...ours.dependencies, ...ours.devDependencies }).toMatchObject(declared);
  link(cwd, ...Object.keys(declared), '.bin/tsc');

  const { code, stdout, stderr } = await run('npm', ['test'], { cwd, env: { FORCE_COLOR: '0' } });
  if (code !== 0) throw new Error(stdout + stderr);
  expect(stderr).toMatch(/^Tests: +(\d+) passed, \1 total$/m);
}, 300_000);

test('the lock file names no registry, and has the optional packages of every platform', () => {
  const { packages } = readJson('package-lock.json');
  const locked = new Set(Object.keys(packages).map((path) => path.split('node_modules/').at(-1)));
  const optional = Object.values(packages).flatMap((entry) => Object.keys(entry.optionalDependencies ?? {}));
  expect(optional).toContain('@swc/core-darwin-arm64');
  expect(optional.filter((name) => !locked.has(name))).toEqual([]);
  expect(Object.values(packages).filter((entry) => entry.resolved)).toEqual([]);
});
