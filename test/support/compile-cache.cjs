// A service loads a thousand CommonJS files of its libraries. The first of a run notes where each is, and what V8
// compiled it to, for those that follow. From Node 22 on, NODE_COMPILE_CACHE could take the place of this.
const { existsSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const Module = require('node:module');
const { dirname, join } = require('node:path');
const v8 = require('node:v8');
const { Script } = require('node:vm');

const LIBRARIES = join(__dirname, '../../node_modules');
/** By then the service has started, and the functions that it calls to do so have been compiled. */
const SAVE_AFTER_MS = 2_000;
/** Compiled code is good only under the same V8 flags, which the tag stands for. */
const FILE = join(process.env.TEST_CACHE, `compiled-${v8.cachedDataVersionTag()}`);

const { paths, code } = existsSync(FILE) ? v8.deserialize(readFileSync(FILE)) : { paths: new Map(), code: new Map() };
const unsaved = new Map();

const resolve = Module._resolveFilename;
Module._resolveFilename = function (request, parent, isMain, options) {
  if (options || !parent?.filename?.startsWith(LIBRARIES)) return resolve.call(this, request, parent, isMain, options);
  const key = `${parent.filename} ${request}`;
  return paths.get(key) ?? paths.set(key, resolve.call(this, request, parent, isMain)).get(key);
};

const compile = Module.prototype._compile;
Module.prototype._compile = function (source, filename, format) {
  // Only code that Node has compiled itself can call `import()`.
  const isPlain =
    filename.startsWith(LIBRARIES) && format !== 'module' && !/^(#!|import |export )|\bimport\(/m.test(source);
  if (!isPlain) return compile.call(this, source, filename, format);
  const script = new Script(Module.wrap(source), { filename, cachedData: code.get(filename) });
  if (!code.has(filename)) unsaved.set(filename, script);
  const { exports } = this;
  return script
    .runInThisContext()
    .call(exports, exports, Module.createRequire(filename), this, filename, dirname(filename));
};

setTimeout(() => {
  if (unsaved.size === 0 || !existsSync(process.env.TEST_CACHE)) return;
  for (const [filename, script] of unsaved) code.set(filename, script.createCachedData());
  writeFileSync(`${FILE}.${process.pid}`, v8.serialize({ paths, code }));
  renameSync(`${FILE}.${process.pid}`, FILE);
}, SAVE_AFTER_MS).unref();
