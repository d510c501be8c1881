const READING = ['contract', 'redis', 'store', 'tables'];
const DECIDING = [...READING, 'rules', 'engine'];
const RUNNING = [...DECIDING, 'settings', 'postgres', 'archive', 'convert', 'queue', 'client'];
const CALLING = [...READING, 'plugin', 'settings', 'queue'];

/** The folders of src/ that each may import. Imports point one way, toward contract/. */
const layers = {
  contract: [],
  plugin: ['contract'],
  redis: ['contract'],
  settings: ['contract', 'plugin', 'redis'],
  store: ['contract', 'redis'],
  tables: ['contract', 'redis', 'store'],
  rules: ['contract', 'plugin', 'store', 'tables'],
  engine: [...READING, 'rules'],
  postgres: [],
  archive: [...READING, 'engine', 'postgres'],
  convert: DECIDING,
  queue: DECIDING,
  client: CALLING,
  local: [...CALLING, 'client', 'server'],
  operations: [...RUNNING, 'local'],
  server: [...RUNNING, 'plugin'],
  cli: [...CALLING.filter((name) => name !== 'tables'), 'archive', 'client', 'local', 'operations', 'server'],
};
const folders = Object.keys(layers);
const onlyPackages = { contract: ['!zod'], rules: ['!zod', '!node:*', '!node:*/**'] };

const layerRules = Object.entries(layers).map(([layer, allowed]) => ({
  files: [`src/${layer}/**/*.{ts,tsx}`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^(\\.\\./)+(${folders.filter((name) => name !== layer && !allowed.includes(name)).join('|')})/`,
            message: `${layer}/ may import only from: ${allowed.join(', ') || 'itself'}.`,
          },
          ...(onlyPackages[layer]
            ? [
                {
                  group: ['**', '!./**', '!../**', ...onlyPackages[layer]],
                  message: `${layer}/ may not use this package.`,
                },
              ]
            : []),
        ],
      },
    ],
  },
}));

const rules = (level, names) => Object.fromEntries(names.split(/\s+/).map((name) => [name, level]));

// With the category `correctness`, these make the recommended sets of ESLint and typescript-eslint.
const EVERYWHERE = `no-array-constructor no-case-declarations no-empty no-fallthrough no-prototype-builtins no-regex-spaces
  no-unexpected-multiline no-useless-assignment no-var prefer-const prefer-rest-params prefer-spread
  preserve-caught-error`;
const IN_JAVASCRIPT = 'no-redeclare no-undef';
const IN_TYPESCRIPT = `ban-ts-comment no-empty-object-type no-explicit-any no-namespace no-require-imports
  no-unnecessary-type-constraint no-unsafe-function-type`;
const WITH_TYPES = `await-thenable no-array-delete no-base-to-string no-duplicate-type-constituents no-floating-promises
  no-for-in-array no-misused-promises no-redundant-type-constituents no-unnecessary-type-assertion no-unsafe-argument
  no-unsafe-assignment no-unsafe-call no-unsafe-enum-comparison no-unsafe-member-access no-unsafe-return
  no-unsafe-unary-minus only-throw-error restrict-plus-operands restrict-template-expressions unbound-method
  typescript/no-implied-eval typescript/prefer-promise-reject-errors typescript/require-await`;
const NOT_RECOMMENDED = `no-meaningless-void-operator no-misused-spread no-useless-default-assignment
  require-array-sort-compare`;

export default {
  plugins: ['typescript'],
  categories: { correctness: 'error' },
  options: { typeAware: true, reportUnusedDisableDirectives: 'error' },
  env: { builtin: true, node: true },
  rules: { ...rules('error', EVERYWHERE), ...rules('off', `${WITH_TYPES} ${NOT_RECOMMENDED}`) },
  overrides: [
    { files: ['*.{js,cjs,mjs}'], rules: rules('error', IN_JAVASCRIPT) },
    { files: ['*.{ts,tsx}'], rules: rules('error', IN_TYPESCRIPT) },
    { files: ['src/**'], rules: rules('error', WITH_TYPES) },
    { files: ['test/**'], env: { jest: true } },
    // The rule overlooks a read in a later round of these files' loops.
    { files: ['src/engine/engine.ts', 'src/operations/audit/snapshot.ts'], rules: { 'no-useless-assignment': 'off' } },
    ...layerRules,
  ],
};
