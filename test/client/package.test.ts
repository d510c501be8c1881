import { expectToCompile, node } from '../e2e/support.js';

function importWithoutNest(specifier) {
  const hook = `export function resolve(specifier, context, next) {
    if (specifier.startsWith('@nestjs/')) throw new Error('NestJS was loaded');
    return next(specifier, context);
  }`;
  const program = `import { register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await import('${specifier}');`;
  return node(['--input-type=module', '--eval', program]);
}

test('stockade/client loads no NestJS code', async () => {
  expect(await importWithoutNest('stockade/client')).toMatchObject({ code: 0 });
  expect((await importWithoutNest('./dist/server/worker/worker.module.js')).stderr).toContain('NestJS was loaded');
});

test.each([7, 6])("each command's method is typed by its own fields, facts and reasons, in TypeScript %i", (version) =>
  expectToCompile('test/client/types', version),
);
