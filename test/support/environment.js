import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

const BUILT_INS = `Array, ArrayBuffer, BigInt, Boolean, Buffer, Date, Error, JSON, Map, Math, Number, Object, Promise,
  Reflect, RegExp, Set, String, Symbol, Uint8Array, WeakMap, isNaN, parseFloat, parseInt, performance, process`;

/** In Jest's sandbox each use of a global is a call into C++. As constants, they cost what they do outside it. */
export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    runInContext(`const { ${BUILT_INS} } = globalThis;`, this.getVmContext());
  }
}
