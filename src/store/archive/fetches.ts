import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Cell, CellRange } from '../../contract/archive.js';
import type { Cache } from '../cache.js';
import { type CacheBudget, Generations } from '../generations.js';
import { archivedIds } from '../id-sets.js';
import { isBefore, lexRange } from '../ids.js';
import type { IndexLayout, TableLayout } from '../layout.js';
import { readCells } from '../read.js';
import { type Archived, PENDING, WORK, WORK_OF_LOAD } from '../workspace.js';
import { archiveState, cellKey, cellsBetween, keyInCell, onlyCell, STATE } from './state.js';

/** A fetch that has failed is not tried again for so long, or each waiting step would query PostgreSQL. */
const FAILED_FOR_MS = 250;
/** A draft that may postpone steps waits for the archive this long at most, and for this share of its time. */
const WAIT = { mostMs: 20, share: 0.1 };
const FETCH_BYTES = 300;

/** One range of cells. It outlives commits, since the step that needs it may only run again much later. */
interface Fetch {
  readonly key: string;
  readonly range: CellRange;
  bytes: number;
  cells?: Cell[];
  /** Once it has been sent: whether it has then arrived. */
  arrival?: Promise<boolean>;
  goodUntil: number;
}

/** What a draft has of the archive. It loads like Redis, but only a short wait may hold up a commit. */
export class ArchiveFetches implements Archived {
  readonly fetches: Generations<Fetch>;
  /** Whether a step that would wait longer is postponed. Otherwise the whole group waits, and an outage throws. */
  mayPostpone = false;
  private wanted: Fetch[] = [];
  /** By index: how often entries have left Redis. It is part of a fetch's key, so each move outdates the fetches. */
  private readonly moves = new Map<IndexLayout, number>();
  /** How long it may still wait, as of a time. It grows back at `WAIT.share`. */
  private credit = { ms: WAIT.mostMs, at: 0 };

  constructor(
    private readonly draft: Cache,
    budget: CacheBudget,
  ) {
    this.fetches = new Generations(budget);
  }

  /** Each commit loads the state first. */
  get isOn(): boolean {
    return archiveState(this.draft).peek(STATE) !== undefined;
  }

  textOf(table: TableLayout, key: string): string | null | typeof PENDING {
    const state = archiveState(this.draft).peek(STATE);
    const mayHave = state === PENDING ? PENDING : state && (table.closedAt ? true : archivedIds.peek(this.draft, key));
    if (mayHave !== true) return mayHave || null;
    const name = cellKey(table, key);
    const { cells } = this.want(name, onlyCell(name));
    return cells ? (cells[0]?.[1] ?? null) : PENDING;
  }

  arrivalOf(table: TableLayout, key: string): Promise<boolean> | undefined {
    return this.fetches.get(cellKey(table, key))?.arrival;
  }

  front(index: IndexLayout, group: string, count: number, after: string | undefined, inRedis: string[]): string[] {
    const { draft } = this;
    if (!archivedIds.has(draft, cellKey(index, group))) return inRedis;
    // An entry is stale if its row has come back to Redis and changed. So there may be too few, until more are asked
    // for.
    for (let asked = count; ; asked *= 4) {
      const range = cellsBetween(index, lexRange(group, after), asked);
      const { cells, arrival } = this.want([this.moves.get(index), ...range].join('\n'), range);
      if (!cells) return (draft.miss(arrival), inRedis);
      const entries = cells.map(([key]) => keyInCell(index, key));
      for (const entry of entries) draft.prefetch(...index.rowOf(entry));
      const valid = entries.filter((entry) => {
        const [table, key] = index.rowOf(entry);
        const row = draft.rowsOf(table).get(key);
        return row && table.feeds.some((feed) => feed.index === index && feed.entriesOf(row).includes(entry));
      });
      if (!draft.missed && valid.length < count && entries.length === asked) continue;
      return [...new Set([...inRedis, ...valid])].sort((a, b) => (isBefore(a, b) ? -1 : 1)).slice(0, count);
    }
  }

  /** A row is leaving Redis, so the archive has a later version of it than any that was fetched. */
  forget(table: TableLayout, key: string): void {
    const fetch = this.fetches.isEmpty ? undefined : this.fetches.get(cellKey(table, key));
    if (fetch) fetch.goodUntil = 0;
  }

  forgetEntries(index: IndexLayout): void {
    this.moves.set(index, (this.moves.get(index) ?? 0) + 1);
  }

  async load(redis: Redis): Promise<void> {
    const { wanted } = this;
    if (wanted.length === 0) return;
    this.wanted = [];
    const fetching = this.fetch(redis, wanted);
    const arrival = fetching.then(
      () => true,
      () => (wanted.forEach((fetch) => (fetch.goodUntil = performance.now() + FAILED_FOR_MS)), false),
    );
    for (const fetch of wanted) fetch.arrival = arrival;
    if (!this.mayPostpone) return fetching;

    const from = performance.now();
    const ms = Math.min(this.credit.ms + WAIT.share * (from - this.credit.at), WAIT.mostMs);
    if (ms >= 1) await Promise.race([arrival, sleep(ms)]);
    const at = performance.now();
    this.credit = { ms: ms - (at - from), at };
  }

  private want(key: string, range: CellRange): Fetch {
    const known = this.fetches.get(key);
    if (known && known.goodUntil > performance.now()) return known;
    const fetch = this.fetches.add({ key, range, bytes: FETCH_BYTES, goodUntil: Infinity });
    this.wanted.push(fetch);
    this.draft.hasRequests = true;
    this.draft.work += WORK.row;
    return fetch;
  }

  private async fetch(redis: Redis, wanted: Fetch[]): Promise<void> {
    const state = archiveState(this.draft).require(STATE);
    const ranges = wanted.map(({ range }) => range);
    const found = await readCells(redis, state, ranges, WORK_OF_LOAD);
    wanted.forEach((fetch, i) => {
      // A load that was cut short leaves the rest for when they are needed.
      if (!(fetch.cells = found[i])) return void (fetch.goodUntil = 0);
      const length = fetch.cells.reduce((sum, [key, value]) => sum + key.length + value.length, 0);
      this.fetches.resize(fetch, FETCH_BYTES + length);
    });
  }
}
