import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const cwd = fileURLToPath(new URL('../..', import.meta.url));

function node(...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: 'utf8', timeout: 150_000 });
  return { status, output: stdout + stderr };
}

function importWithoutNest(specifier) {
  const hook = `export function resolve(specifier, context, next) {
    if (specifier.startsWith('@nestjs/')) throw new Error('NestJS was loaded');
    return next(specifier, context);
  }`;
  const program = `import { register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await import('${specifier}');`;
  return node('--input-type=module', '--eval', program);
}

test('stockade/client loads no NestJS code', () => {
  expect(importWithoutNest('stockade/client')).toMatchObject({ status: 0 });
  expect(importWithoutNest('./dist/server/worker/worker.module.js').output).toContain('NestJS was loaded');
});

test("each command's method is typed by its own fields, facts and reasons", () => {
  expect(node('node_modules/typescript/bin/tsc', '--project', 'test/client/types')).toEqual({ status: 0, output: '' });
});
