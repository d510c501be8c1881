import { z } from 'zod';
import { frozenJson, NotJson } from '../../contract/plugins.js';
import { explain } from '../../contract/values.js';
import type { Plugin, PluginTable } from '../../plugin/types.js';
import type { Draft } from '../../store/draft.js';
import { pair } from '../../store/ids.js';
import { groupOf, installedPlugins, type PluginRow, pluginRowOf, pluginRows } from '../../tables/plugins.js';
import { Overdue, partOfTask, TASK_PART } from '../due.js';

/* A plug-in's rows: checked on their way in and out, and frozen, so that nothing but `set` can change them. */

const MOST_FOUND = 1_000;
const KEY = /^[^\p{Cc}\p{Cs}]{1,256}$/u;

export function keyIn(key: unknown): string {
  if (typeof key === 'string' ? KEY.test(key) : Number.isSafeInteger(key)) return String(key);
  throw new Error('a key must be text of 1 to 256 characters without control characters');
}

/** Counts a value's size as work, and names it in any error. */
export function frozen<T>(draft: Draft, value: T, what: string): T {
  try {
    const copy = frozenJson(value);
    draft.work += copy.length;
    return copy.value;
  } catch (error) {
    if (!(error instanceof NotJson)) throw error;
    throw new Error(`${what}: ${z.core.toDotPath(error.path) || 'it'} ${error.message}`, { cause: error });
  }
}

const compiled = new WeakMap<z.ZodType, z.ZodType>();

export function parseWith(schema: z.ZodType, value: unknown) {
  if (!compiled.has(schema)) compiled.set(schema, z.compile(schema));
  return compiled.get(schema)!.safeParse(value);
}

/** One table of one plug-in. */
export class OwnTable {
  /** As in `wheel.spins`. */
  readonly name: string;
  /** The value of each row that came from Redis, once it is upgraded, checked and frozen. */
  private readonly checked = new WeakMap<PluginRow, PluginRow['value']>();

  constructor(
    private readonly plugin: Plugin,
    private readonly declared: PluginTable,
  ) {
    this.name = `${plugin.name}.${declared.tableName}`;
  }

  get(draft: Draft, key: unknown): object | undefined {
    const row = pluginRows(draft).get(this.name, keyIn(key));
    return row && this.valueOf(draft, row);
  }

  set(draft: Draft, key: unknown, row: unknown): void {
    const value = this.fitted(draft, row, `a row for ${this.name}`);
    pluginRows(draft).set(pluginRowOf(this.name, this.declared.manifest, keyIn(key), this.plugin.version, value));
  }

  delete(draft: Draft, key: unknown): void {
    pluginRows(draft).delete(this.name, keyIn(key));
  }

  find(draft: Draft, index: string, { group, limit = 100 }: { group?: unknown; limit?: number } = {}) {
    const { indexes } = this.declared.manifest;
    if (!Object.hasOwn(indexes, index)) throw new Error(`${this.name} has no index ${JSON.stringify(index)}`);
    if ((indexes[index]!.group === undefined) !== (group === undefined)) {
      throw new Error(`the index ${index} of ${this.name} ${group === undefined ? 'needs a' : 'has no'} group`);
    }
    if (!(Number.isInteger(limit) && limit >= 1 && limit <= MOST_FOUND)) {
      throw new Error(`limit must be a whole number from 1 to ${MOST_FOUND}`);
    }
    if (this.rewrittenTo(draft) !== undefined) throw new Overdue(() => this.rewriteSome(draft));

    const { declared } = pluginRows.indexes;
    const keys = declared(draft)
      .front(groupOf(this.name, index, group), limit)
      .map(declared.keyIn);
    for (const key of keys) pluginRows(draft).prefetch(key);
    return keys
      .map((key) => pluginRows(draft).require(key))
      .map((row) => ({ key: row.key, row: this.valueOf(draft, row) }));
  }

  /** Brings the next rows up to this version, with their entries in its indexes. Says whether it had any to do. */
  rewriteSome(draft: Draft): boolean {
    const after = this.rewrittenTo(draft);
    if (after === undefined) return false;
    const keys = pluginRows.indexes.all(draft).front(this.name, TASK_PART.things, pair(this.name, after));
    for (const key of keys) pluginRows(draft).prefetch(key);
    let done = 0;
    for (const hasRoom = partOfTask(draft); done < keys.length && hasRoom(); done++) {
      const row = pluginRows(draft).require(keys[done]!);
      try {
        if (row.version < this.plugin.version) this.set(draft, row.key, this.valueOf(draft, row));
      } catch (error) {
        // It stays as it is for a later version to read, and only the commands that read it fail.
        draft.warn(error as Error);
      }
    }

    const plugin = installedPlugins(draft).edit(this.plugin.name);
    const rewriting = { ...plugin.rewriting };
    if (done === keys.length && done < TASK_PART.things) delete rewriting[this.declared.tableName];
    else rewriting[this.declared.tableName] = keys[done - 1]!.slice(this.name.length + 1);
    plugin.rewriting = Object.keys(rewriting).length > 0 ? rewriting : undefined;
    return true;
  }

  /** While a new version rewrites the table: the key of the last row that is done. */
  private rewrittenTo(draft: Draft): string | undefined {
    const after = installedPlugins(draft).require(this.plugin.name).rewriting?.[this.declared.tableName];
    return typeof after === 'string' ? after : undefined;
  }

  private valueOf(draft: Draft, row: PluginRow): PluginRow['value'] {
    // Only `set` stores a frozen value.
    const known = Object.isFrozen(row.value) ? row.value : this.checked.get(row);
    if (known) return known;
    const { upgrade } = this.declared;
    const isOld = upgrade && row.version < this.plugin.version;
    const what = `the row ${JSON.stringify(row.key)} of ${this.name}, which version ${row.version} wrote`;
    const value = this.fitted(draft, isOld ? upgrade(structuredClone(row.value), row.version) : row.value, what);
    this.checked.set(row, value);
    return value;
  }

  private fitted(draft: Draft, row: unknown, what: string): PluginRow['value'] {
    const { data, error } = parseWith(this.declared.row, row);
    if (error) throw new Error(`${what} does not fit its schema: ${explain(error)}`);
    return frozen(draft, data as PluginRow['value'], what);
  }
}
