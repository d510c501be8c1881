import { isDeepStrictEqual } from 'node:util';
import { readJobData } from '../../contract/jobs.js';
import { isObject } from '../../contract/parse.js';
import { pluginOf } from '../../contract/plugins.js';
import type { Engine } from '../../engine/engine.js';
import { queueKey } from '../../queue/keys.js';
import { jobIdPages } from '../../queue/stored-job.js';
import type { Connection } from '../../redis/connection.js';
import { luaBeside } from '../../redis/lua.js';
import type { Erasure } from '../../rules/erasure/erasure.js';
import { erasePluginRow } from '../../rules/erasure/personal.js';
import { editRow, eraseRecorded, eraseTimer } from '../../rules/erasure/stored.js';
import { evalInBulk } from '../../store/bulk.js';
import type { TableLayout } from '../../store/layout.js';
import { pairsIn, partsOf, tablePages } from '../../store/walk.js';
import { pluginRows, timers } from '../../tables/plugins.js';
import { rejections } from '../../tables/rejections.js';
import { results } from '../../tables/results.js';
import { runAll } from '../own-engine.js';
import type { ArchiveEraser } from './archive.js';
import { replaceInJob } from './jobs.js';

/* What plug-ins keep beside their events: rows, timers, and results, which BullMQ has copies of. */

const REPLACE_RESULTS = luaBeside(import.meta.url, 'replace-results');

/** Erases users from all of that, and reads none of it in a shop that never had a plug-in. */
export class PluginEraser {
  /** How many of each lost something. */
  readonly changed = { rows: 0, timers: 0, results: 0 };

  constructor(
    private readonly redis: Connection,
    private readonly shop: string,
    private readonly engine: Engine,
    private readonly erasure: Erasure,
    private readonly archive: ArchiveEraser,
    private readonly onPage: (read: number) => void,
  ) {}

  /** A timer could write the text again, so those go first. */
  async eraseTables(): Promise<void> {
    const { erasure, changed } = this;
    if (erasure.plugins.size === 0) return;
    // One that fires during a scan may hand the text on to another.
    for (let round = 0; round < 2; round++) changed.timers += await this.edit(timers, (it) => eraseTimer(erasure, it));
    changed.rows = await this.edit(pluginRows, (row) =>
      erasePluginRow(row, erasure.plugins.get(pluginOf(row.table)), erasure.users),
    );
  }

  /** It comes after the rows, from which a result may have the text. */
  async eraseResults(): Promise<void> {
    const { erasure, changed } = this;
    if (erasure.plugins.size === 0) return;
    changed.results += await this.edit(results, (row) => eraseRecorded(erasure, row));
    changed.results += await this.edit(rejections, (row) => eraseRecorded(erasure, row));
    await this.eraseReturnValues();
    await this.eraseQueueEvents();
  }

  private async edit<Row extends object>(table: TableLayout<Row>, erased: (row: Row) => Row): Promise<number> {
    let count = 0;
    for await (const page of tablePages(this.redis, this.engine.keys, table)) {
      const steps = page.flatMap(([key, stored]) => {
        const row = table.decode(key, stored);
        return erased(row) === row ? [] : editRow(table, key, erased);
      });
      count += (await runAll(this.engine, steps)).filter(Boolean).length;
      this.onPage(page.length);
    }
    await this.archive.eraseRows(table, erased);
    return count;
  }

  /** Undefined if a job's return value loses nothing. */
  private erasedReturn(text: string | null | undefined): string | undefined {
    const value = readJobData(text ?? '');
    if (!isObject(value) || !this.erasure.personal.mayBeIn(value)) return undefined;
    const erased = (result: unknown) => (isObject(result) ? this.erasure.eraseResult(result) : result);
    const isBatch = value.type === undefined && Array.isArray(value.results);
    const after = isBatch ? { results: (value.results as unknown[]).map(erased) } : erased(value);
    return isDeepStrictEqual(after, value) ? undefined : JSON.stringify(after);
  }

  private async eraseReturnValues(): Promise<void> {
    const { redis, shop } = this;
    for await (const jobIds of jobIdPages(redis, shop)) {
      for (const part of partsOf(jobIds, 16)) {
        const erasing = part.map(async (jobId) => {
          const key = queueKey(redis, shop, jobId);
          const before = await redis.hget(key, 'returnvalue');
          const after = this.erasedReturn(before);
          if (after) await replaceInJob(redis, key, 'returnvalue', before!, after);
        });
        await Promise.all(erasing);
      }
    }
  }

  private async eraseQueueEvents(): Promise<void> {
    const key = queueKey(this.redis, this.shop, 'events');
    const [[last] = []] = await this.redis.xrevrange(key, '+', '-', 'COUNT', 1);
    const replacements: string[] = [];
    for (let from = '-'; last;) {
      const entries = await this.redis.xrange(key, from, last, 'COUNT', 100);
      for (const [entryId, fields] of entries) {
        const after = this.erasedReturn(Object.fromEntries(pairsIn(fields)).returnvalue);
        if (after) replacements.push(entryId, after);
      }
      if (entries.length < 100) break;
      from = `(${entries.at(-1)![0]}`;
    }
    if (replacements.length > 0) await evalInBulk(this.redis, REPLACE_RESULTS, [key], replacements);
  }
}
