export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  // It compiles the tests and gives them their globals itself.
  runtime: '<rootDir>/test/support/runtime.cjs',
  transform: {},
  injectGlobals: false,
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  setupFiles: ['<rootDir>/test/support/file-setup.js'],
  testSequencer: '<rootDir>/test/support/sequencer.js',
  // Only a hang should meet this, however busy the machine.
  testTimeout: 180_000,
  // Many tests wait for servers and timers, so it takes four workers to keep two cores busy. More only cost CPU time.
  maxWorkers: 4,
  // A worker keeps the tests of every file that it has run, and all that they hold.
  workerIdleMemoryLimit: '800MB',
  workerGracefulExitTimeout: 5_000,
};
