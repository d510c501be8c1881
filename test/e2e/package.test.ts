import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { node, ROOT, run, temporaryFolder, TSC } from './support.js';

const readJson = (name) => JSON.parse(readFileSync(join(ROOT, name), 'utf8'));

/** Unpacks the tarball into a new project, and links in only the dependencies that it declares. */
async function installPacked(project) {
  const packed = await run('npm', ['pack', '--ignore-scripts', '--json', '--pack-destination', project]);
  const [{ filename, files }] = JSON.parse(packed.stdout);
  const home = join(project, 'node_modules/stockade');
  mkdirSync(home, { recursive: true });
  await run('tar', ['-xzf', join(project, filename), '-C', home, '--strip-components=1']);
  for (const name of [...Object.keys(readJson('package.json').dependencies), '@types/node']) {
    const link = join(project, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), link);
  }
  return files.map(({ path }) => path);
}

test('the packed tarball works, with its types, from ES modules and from CommonJS', async () => {
  const cwd = temporaryFolder();
  const files = await installPacked(cwd);
  expect(files.filter((path) => !/^(dist\/|docs\/|examples\/|package\.json$|[A-Z]+(\.md)?$)/.test(path))).toEqual([]);

  const sources = ['consumer.mts', 'consumer.cts'];
  for (const name of sources) copyFileSync(join(ROOT, 'test/e2e/fixtures/consumer.ts'), join(cwd, name));
  // node16 is the strictest: it lets no CommonJS file import the types of an ES module.
  const compilerOptions = { module: 'node16', target: 'es2022', strict: true, skipLibCheck: true, types: ['node'] };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: sources }));
  expect(await node([TSC], { cwd })).toMatchObject({ code: 0, stdout: '' });

  // Without the flag Node would require an ES module, which Jest cannot.
  for (const args of [['consumer.mjs'], ['--no-experimental-require-module', 'consumer.cjs']]) {
    const { code, stdout, stderr } = await node(args, { cwd });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(JSON.parse(stdout)).toEqual({ total: 5, refused: true, injects: true, page: 200 });
  }
}, 120_000);

test('the lock file names no registry, and has the optional packages of every platform', () => {
  const { packages } = readJson('package-lock.json');
  const locked = new Set(Object.keys(packages).map((path) => path.split('node_modules/').at(-1)));
  const optional = Object.values(packages).flatMap((entry) => Object.keys(entry.optionalDependencies ?? {}));
  expect(optional).toContain('@swc/core-darwin-arm64');
  expect(optional.filter((name) => !locked.has(name))).toEqual([]);
  expect(Object.values(packages).filter((entry) => entry.resolved)).toEqual([]);
});
