import { copyFileSync, mkdirSync, readFileSync, symlinkSync, unlinkSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { openShop, sharedRedisUrl } from '../support/shop.js';
import { later, node, ROOT, run, temporaryFolder, TSC } from './support.js';

const PACKAGE_IMPORT = /(?:^(?:import|export) .*from |\b(?:require|import)\()['"]((?:@[^/]+\/)?\w[^/'"]*)/gm;

const readJson = (name) => JSON.parse(readFileSync(join(ROOT, name), 'utf8'));

/** Unpacks the tarball into a new project, and links in only the dependencies that it declares. */
async function installPacked(project, program, ...args) {
  const packed = await run(program, [...args, '--ignore-scripts', '--json', '--pack-destination', project]);
  const [{ name, filename, files }] = JSON.parse(packed.stdout);
  const home = join(project, 'node_modules', name);
  mkdirSync(home, { recursive: true });
  await run('tar', ['-xzf', join(project, filename), '-C', home, '--strip-components=1']);
  const manifest = JSON.parse(readFileSync(join(home, 'package.json'), 'utf8'));
  link(project, ...Object.keys(manifest.dependencies), '@types/node');
  return { manifest, home, files: files.map(({ path }) => path) };
}

function link(project, ...names) {
  for (const name of names) {
    const path = join(project, 'node_modules', name);
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), path);
  }
}

/** Compiles a fixture as an ES module and as CommonJS. */
async function compile(cwd, fixture) {
  const sources = ['consumer.mts', 'consumer.cts'];
  for (const name of sources) copyFileSync(join(ROOT, 'test/e2e/fixtures', fixture), join(cwd, name));
  // node16 is the strictest: it lets no CommonJS file import the types of an ES module.
  const compilerOptions = { module: 'node16', target: 'es2022', strict: true, skipLibCheck: true, types: ['node'] };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: sources }));
  expect(await node([TSC], { cwd })).toMatchObject({ code: 0, stdout: '' });
}

async function expectBothToPrint(expected, options) {
  // Without the flag Node would require an ES module, which Jest cannot.
  for (const args of [['consumer.mjs'], ['--no-experimental-require-module', 'consumer.cjs']]) {
    const { code, stdout, stderr } = await node(args, options);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(JSON.parse(stdout)).toEqual(expected);
  }
}

test('the packed tarball works, with its types, from ES modules and from CommonJS', async () => {
  const cwd = temporaryFolder();
  const { files } = await installPacked(cwd, 'npm', 'pack');
  expect(files.filter((path) => !/^(dist\/|docs\/|examples\/|package\.json$|[A-Z]+(\.md)?$)/.test(path))).toEqual([]);
  await compile(cwd, 'consumer.ts');
  await expectBothToPrint({ total: 5, refused: true, injects: true, page: 200 }, { cwd });
});

test('stockade-client holds no server, declares what it imports, and works without NestJS', async () => {
  const cwd = temporaryFolder();
  const { manifest, home, files } = await installPacked(cwd, process.execPath, 'scripts/pack-client.js');
  const wanted =
    /^(package\.json$|dist\/(cjs\/)?(package\.json$|(client|contract|queue|redis|rules|settings|store)\/))/;
  expect(files.filter((path) => !wanted.test(path))).toEqual([]);

  const { dependencies, peerDependencies } = manifest;
  expect(readJson('package.json').dependencies).toMatchObject(dependencies);
  // Each is weighed before it is added here: the package and all that it installs must stay under 30 MB.
  expect(Object.keys(dependencies)).toEqual(['bullmq', 'ioredis', 'zod']);
  const imported = files
    .flatMap((path) => [...readFileSync(join(home, path), 'utf8').matchAll(PACKAGE_IMPORT)])
    .map(([, name]) => name)
    .filter((name) => !isBuiltin(name));
  expect(new Set(imported)).toEqual(new Set([...Object.keys(dependencies), '@nestjs/common']));
  expect(Object.keys(peerDependencies)).toEqual(['@nestjs/common', '@opentelemetry/api']);

  link(cwd, '@nestjs/common');
  await compile(cwd, 'light-consumer.ts');
  unlinkSync(join(cwd, 'node_modules/@nestjs/common'));
  const shop = await openShop();
  later(() => shop.close());
  const env = { REDIS_URL: sharedRedisUrl, SHOP: shop.name };
  await expectBothToPrint({ funds: 12, read: 12, injects: true }, { cwd, env });
});

test('the lock file names no registry, and has the optional packages of every platform', () => {
  const { packages } = readJson('package-lock.json');
  const locked = new Set(Object.keys(packages).map((path) => path.split('node_modules/').at(-1)));
  const optional = Object.values(packages).flatMap((entry) => Object.keys(entry.optionalDependencies ?? {}));
  expect(optional).toContain('@swc/core-darwin-arm64');
  expect(optional.filter((name) => !locked.has(name))).toEqual([]);
  expect(Object.values(packages).filter((entry) => entry.resolved)).toEqual([]);
});
