// Jest's sandbox loads every module again for each test file, which costs more than most files' tests do. This runtime
// has Node load them instead, so a worker's files share the build and the libraries, and whatever state those keep.
const { register } = require('node:module');
const { pathToFileURL } = require('node:url');
const Runtime = require('jest-runtime').default;

register('./loader.js', pathToFileURL(__filename));
process.setSourceMapsEnabled(true);

let files = 0;

module.exports = class extends Runtime {
  /** Jest loads its test framework by this. That keeps one file's tests and listeners, so each file needs its own. */
  requireInternalModule(path) {
    delete globalThis[Symbol.for('EVENT_HANDLERS')];
    delete require.cache[path];
    return require(path);
  }

  setGlobalsForRuntime(globals) {
    super.setGlobalsForRuntime(globals);
    Object.assign(globalThis, this.requireModuleOrMock(__filename, '@jest/globals'));
  }

  unstable_shouldLoadAsEsm() {
    return true;
  }

  unstable_importModule(path) {
    // Jest has put in its own, which knows only the source maps of its sandbox.
    Error.prepareStackTrace = undefined;
    return import(`${pathToFileURL(path)}?file=${++files}`);
  }
};
