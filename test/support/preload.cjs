// Loaded into every Node process and thread of the tests. They start hundreds, so this makes a start cheaper.
const fs = require('node:fs');
const { setFlagsFromString } = require('node:v8');
const { workerData } = require('node:worker_threads');

// V8 then optimises only the hottest code: most functions run too briefly to repay that.
setFlagsFromString('--interrupt-budget=1000000');

// Node 20 reads each ES module by four trips to its thread pool.
const { readFile } = fs.promises;
const isModule = (path) => path instanceof URL && /\/(dist|node_modules)\/.*\.m?js$/.test(path.pathname);
fs.promises.readFile = async (path, options) =>
  isModule(path) && !options ? fs.readFileSync(path) : readFile(path, options);

const isService = Boolean(workerData?.settings);
if (isService && process.env.TEST_CACHE) require('./compile-cache.cjs');
