import type { Redis } from 'ioredis';
import { type CacheBudget, Generations } from './generations.js';
import { firstOf, isBefore, lexRange } from './ids.js';
import { catchWrongType, NOT_LOADED, WORK, type Workspace, type Write, writeToKey } from './workspace.js';

/** Rows to read ahead beyond those expected. A miss costs a round trip, and a second run of many commands. */
const SPARE_ROWS = 32;
const LEAST_KEPT = 256;
export const MOST_LOADED = 2_048;
const BYTES = { window: 300, entry: 200 };

/** The entries that a commit adds, as true, or removes. */
type Changes = Map<string, boolean>;

/** The front of one group of an index, or what follows one of its entries. It is loaded in growing steps. */
class Window {
  entries: string[] = [];
  /** It has every entry of the group up to this one. */
  loadedTo: string;
  isComplete = false;
  step = 4;
  /** In this commit: how many entries were taken off its front, and how many should have their rows loaded. */
  taken = 0;
  ahead = 0;
  isRead = false;
  fault: Error | undefined;
  bytes = BYTES.window;

  constructor(
    /** Its group. */
    readonly key: string,
    readonly after: string,
  ) {
    this.loadedTo = after;
  }

  change(entry: string, isAdded: boolean): void {
    if ((!this.isComplete && isBefore(this.loadedTo, entry)) || !isBefore(this.after, entry)) return;
    const { entries } = this;
    let [low, high] = [0, entries[0] === entry ? 0 : entries.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (isBefore(entries[middle]!, entry)) low = middle + 1;
      else high = middle;
    }
    if ((entries[low] === entry) === isAdded) return;
    if (isAdded) entries.splice(low, 0, entry);
    else if (low > 0) entries.splice(low, 1);
    else if (entries.shift() && this.isRead) this.taken++;
  }
}

/** What an index needs of the cache around it. */
export interface IndexHost {
  /** Has the changed rows of its tables bring their entries up to date. */
  catchUp(): void;
  prefetchRowOf(entry: string): void;
  /** Only if some of its entries may be in the archive. */
  withArchived: ((group: string, count: number, after: string | undefined, front: string[]) => string[]) | undefined;
}

/** An index as the cache has it: the fronts of the groups that were read, and the changes that Redis may yet lack. */
export class Entries {
  readonly windows: Generations<Window>;
  private changes: Changes = new Map();
  /** Those of the commits that are on their way, oldest first. */
  private readonly unconfirmed: Changes[] = [];
  private readonly requested = new Set<Window>();
  /** The windows that this commit has used, and those that the present step has read. */
  private readonly used = new Set<Window>();
  private readonly read = new Set<Window>();
  /** By group: how many of its entries were foreseen since the last load. */
  private readonly foreseen = new Map<string, number>();
  /** The windows that `readOn` has visited since then, each with its `taken` at that time. */
  private readonly readOnAt = new Map<Window, number>();

  constructor(
    private readonly workspace: Workspace,
    private readonly key: string,
    private readonly host: IndexHost,
    budget: CacheBudget,
  ) {
    this.windows = new Generations(budget);
  }

  /** The first entries of a group, or the first after one of them. */
  front(group: string, count: number, after?: string): string[] {
    const window = this.open(group, after);
    window.isRead = true;
    this.read.add(window);
    if (window.entries.length < count) this.miss(window, count);
    this.workspace.work += WORK.look * Math.min(count, window.entries.length);
    const front = window.entries.slice(0, count);
    return this.host.withArchived?.(group, count, after, front) ?? front;
  }

  first(group: string): string | undefined {
    return this.front(group, 1)[0];
  }

  /** Whether a group has an entry before a bound. That is mostly known without a load, and loads no row. */
  hasBefore(group: string, bound: string): boolean {
    const window = this.open(group);
    const [first] = window.entries;
    if (first === undefined && isBefore(window.loadedTo, bound)) this.miss(window, 1);
    return first !== undefined && first < bound;
  }

  /** Asks for the front of a group, and for the rows of so many more of its entries. */
  prefetch(group: string, rows: number): void {
    const window = this.windows.get(group) ?? this.open(group);
    this.used.add(window);
    if (window.loadedTo === '') this.request(window, 0);
    if (rows > 0) this.readAhead(window, window.ahead + rows);
  }

  /**
   * For a step that has missed, and would have taken the first entry of a group: the one that it will probably find
   * there, once the earlier steps that were undone too have taken theirs.
   */
  foresee(group: string): string | undefined {
    const window = this.open(group);
    const place = this.foreseen.get(group) ?? 0;
    this.foreseen.set(group, place + 1);
    this.readAhead(window, place + 1);
    return window.entries[place];
  }

  catchUpIfRead(): void {
    if (this.read.size > 0) this.host.catchUp();
  }

  /** The step has missed. Entries are mostly taken in order, so the rows of the next ones load on the same trips. */
  readOn(least: number): void {
    this.catchUpIfRead();
    for (const window of this.read) {
      // Many steps may miss at one front, and going over its entries again for each would take quadratic time.
      const from = this.readOnAt.get(window) === window.taken ? window.ahead : 0;
      this.readOnAt.set(window, window.taken);
      this.readAhead(window, 2 * window.taken + least, from);
    }
  }

  endStep(): void {
    if (this.read.size > 0) this.read.clear();
  }

  /** Only `Rows` calls this. An entry that comes and goes within one commit is never written. */
  change(entry: string, isAdded: boolean): void {
    if (!this.changes.delete(entry)) this.changes.set(entry, isAdded);
    this.workspace.work += WORK.row;
    const window = this.windows.isEmpty ? undefined : this.windows.get(firstOf(entry));
    if (!window) return;
    this.used.add(window);
    window.change(entry, isAdded);
  }

  async load(redis: Redis): Promise<void> {
    if (this.foreseen.size > 0) this.foreseen.clear();
    if (this.readOnAt.size > 0) this.readOnAt.clear();
    if (this.requested.size === 0) return;
    const windows = new Map([...this.requested].map((window) => [window.key, window]));
    this.requested.clear();
    const known = [...windows.values()].map((window) => [window, window.entries.length] as const);
    // Redis may or may not have these by the time that it answers.
    const pending = [...this.unconfirmed, this.changes];
    const loads = [...windows.values()].map(async (window) => {
      const { key: group, loadedTo, step } = window;
      const range = lexRange(group, loadedTo || undefined);
      const loaded = await redis.zrangebylex(this.key, ...range, 'LIMIT', 0, step).catch(catchWrongType(this.key));
      if (loaded instanceof Error) return void (window.fault = loaded);
      window.entries.push(...loaded);
      window.isComplete = loaded.length < step;
      window.loadedTo = loaded.at(-1) ?? loadedTo;
      window.step = Math.min(16 * step, MOST_LOADED);
      this.workspace.work += WORK.row * (1 + loaded.length);
    });
    await Promise.all(loads);
    for (const changes of pending)
      changes.forEach((isAdded, entry) => windows.get(firstOf(entry))?.change(entry, isAdded));
    for (const [window, from] of known) if (window.ahead > from) this.readAhead(window, window.ahead, from);
  }

  collect(writes: Write[]): void {
    const [added, removed]: [string[], string[]] = [[], []];
    this.changes.forEach((isAdded, entry) => (isAdded ? added.push('0', entry) : removed.push(entry)));
    writeToKey(writes, 'ZREM', this.key, removed);
    writeToKey(writes, 'ZADD', this.key, added);
    this.unconfirmed.push(this.changes);
    this.changes = new Map();
  }

  /** Begins a commit, which will probably take as many entries as the last one did. */
  begin(): void {
    const used = [...this.used];
    this.used.clear();
    for (const window of used) {
      const { entries, taken } = window;
      // What was read ahead stays, since other commits may come between two that take from it.
      const most = Math.max(LEAST_KEPT, 4 * taken, 2 * window.ahead);
      if (entries.length > most) {
        entries.length = most;
        [window.loadedTo, window.isComplete] = [entries[most - 1]!, false];
      }
      this.windows.resize(window, BYTES.window + BYTES.entry * entries.length);
      [window.taken, window.ahead, window.isRead] = [0, Math.max(window.ahead - taken, 0), false];
      if (taken === 0) continue;
      this.readAhead(window, taken + (taken >> 1) + Math.min(4 * taken, SPARE_ROWS));
      // The next commit's entries load now, so that its rows need not wait a round trip for them.
      if (entries.length < taken + window.ahead) this.request(window, window.ahead);
    }
  }

  /**
   * Forgets the changes that are in Redis. It goes by how many are not, since the index may be newer than some commits.
   */
  confirm(stillOnWay: number): void {
    while (this.unconfirmed.length > stillOnWay) this.unconfirmed.shift();
  }

  private open(group: string, after = ''): Window {
    this.host.catchUp();
    this.workspace.work += WORK.look;
    const known = this.windows.get(group);
    // A group has one window. A step that runs ahead must not replace the one that an earlier step waits for.
    if (known && known.after !== after && this.requested.has(known)) {
      this.workspace.miss();
      throw NOT_LOADED;
    }
    const window = known?.after === after ? known : this.windows.add(new Window(group, after));
    if (window.fault) throw window.fault;
    this.used.add(window);
    return window;
  }

  private miss(window: Window, count: number): void {
    if (window.isComplete) return;
    this.request(window, count);
    this.workspace.miss();
  }

  private request(window: Window, count: number): void {
    if (window.isComplete || window.fault) return;
    window.step = Math.min(Math.max(window.step, count), MOST_LOADED);
    this.requested.add(window);
    this.workspace.hasRequests = true;
    this.workspace.work += WORK.row;
  }

  private readAhead(window: Window, count: number, from = window.ahead): void {
    const { entries } = window;
    window.ahead = Math.min(Math.max(count, window.ahead), MOST_LOADED);
    this.used.add(window);
    if (entries.length < window.ahead) this.request(window, window.ahead);
    const to = Math.min(window.ahead, entries.length);
    for (let i = from; i < to && !this.workspace.hasAskedEnough; i++) this.host.prefetchRowOf(entries[i]!);
  }
}
