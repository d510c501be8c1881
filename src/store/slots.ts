import { type CacheBudget, Generations } from './generations.js';
import { pair } from './ids.js';
import type { TableLayout } from './layout.js';
import { WORK, type Workspace } from './workspace.js';

/** A row is `AWAY` if Redis lacks it, and the archive has yet to say whether it has it. */
export const [LOADED, UNLOADED, REQUESTED, DAMAGED, AWAY] = [0, 1, 2, 3, 4];
/** What a slot takes in the heap. A row takes about twice the length of its text as well. */
export const BYTES = { absent: 200, present: 320 };
/** The size of one generation of a table's new slots. A slot that is not used again by the end of two is dropped. */
const BYTES_ON_TRIAL = 2.5 * 1024 * 1024;
const UNCHANGED = -1;

/** The place of one row in the cache. */
export class Slot<Row> {
  state = UNLOADED;
  /** Undefined if there is no such row, and the error if it is damaged. */
  row: Row | Error | undefined = undefined;
  bytes = BYTES.absent;
  /** The workspace's epoch when it was last changed. */
  epoch = UNCHANGED;
  /** The last commit that used it, counted as they begin, and its place among the slots of that commit. */
  usedIn = 0;
  place = 0;
  /**
   * Whether it came from Redis, or several commits have used it. Most rows that a commit makes are never read again.
   */
  isReused = false;
  isKept = false;
  isUnwritten = false;
  /** While it is unwritten: the row that the commit began with. */
  original: Row | undefined = undefined;
  isUnindexed = false;
  expected: [text: string, row: Row | undefined] | undefined = undefined;

  constructor(
    readonly key: string,
    /** How it was last asked for: by its ids, or by its whole key. */
    public id: string,
    public subId: string | undefined,
  ) {}
}

/** Finds the slots of one table, and decides how long each stays in the cache. */
export class Slots<Row extends object> {
  /** Each slot begins on trial, and is kept for longer only if it is reused. */
  readonly generations: readonly Generations<Slot<Row>>[];
  private readonly onTrial: Generations<Slot<Row>>;
  private readonly kept: Generations<Slot<Row>>;
  /** The slots of this commit, in the order of their first use. */
  private used: Slot<Row>[] = [];
  /** Those of each commit that is on its way, oldest first. */
  private readonly unconfirmed: [commit: number, slots: Slot<Row>[]][] = [];
  /** The slot that was found last. */
  protected latest: Slot<Row> | undefined;

  constructor(
    protected readonly workspace: Workspace,
    protected readonly table: TableLayout<Row>,
    budget: CacheBudget,
  ) {
    this.onTrial = new Generations(budget);
    this.onTrial.mostBytes = BYTES_ON_TRIAL;
    this.kept = new Generations(budget);
    this.generations = [this.onTrial, this.kept];
  }

  /** The commit is decided. Its reused slots are kept for longer, unless their rows are spent. */
  end(): void {
    // While none of a table's new rows is used again, as in a rush of new buyers, their trial gets ever shorter.
    if (this.used.length > 0) this.onTrial.mostBytes *= 0.9;
    if (this.table.isSpent) this.unconfirmed.push([this.workspace.commits.begun, this.used]);
    for (const slot of this.used) {
      if (slot.isKept || !slot.isReused || slot.state !== LOADED) continue;
      this.onTrial.mostBytes = BYTES_ON_TRIAL;
      if (this.table.isSpent?.(slot.row as Row | undefined)) continue;
      slot.isKept = true;
      this.kept.add(slot);
    }
    this.used = [];
    this.latest = undefined;
  }

  /**
   * The oldest commit that was on its way is in Redis, and `stillOnWay` are not. The spent rows that it wrote are
   * unloaded now. Left until their trial ends, they would be copied by each garbage collection meanwhile.
   */
  confirm(stillOnWay: number): void {
    while (this.unconfirmed.length > stillOnWay) {
      const [commit, slots] = this.unconfirmed.shift()!;
      for (const slot of slots) {
        // A later commit may have changed the row, and Redis may lack that change.
        if (slot.usedIn !== commit) continue;
        // One that has not changed may have been read ahead for a later commit.
        if (slot.epoch === UNCHANGED || slot.state !== LOADED) continue;
        if (!slot.row || !this.table.isSpent!(slot.row as Row)) continue;
        slot.epoch = UNCHANGED;
        slot.state = UNLOADED;
        slot.row = slot.expected = undefined;
        this.resize(slot, BYTES.absent);
      }
    }
  }

  protected resize(slot: Slot<Row>, bytes: number): void {
    (slot.isKept ? this.kept : this.onTrial).resize(slot, bytes);
  }

  /** Rules mostly ask for the same row again, or for the next one that was prefetched. Neither needs a Map. */
  protected slot(id: string, subId: string | undefined): Slot<Row> {
    let slot = this.latest;
    if (slot === undefined || slot.id !== id || slot.subId !== subId) {
      const next = slot === undefined ? 0 : slot.place + 1;
      slot = next < this.used.length ? this.used[next] : undefined;
      if (slot === undefined || slot.id !== id || slot.subId !== subId) slot = this.lookUp(id, subId);
      this.latest = slot;
    }
    this.workspace.work += WORK.look + (slot.bytes >> 6);
    return slot;
  }

  private lookUp(id: string, subId: string | undefined): Slot<Row> {
    const key = subId === undefined ? id : pair(id, subId);
    const slot = this.kept.get(key) ?? this.onTrial.get(key) ?? this.onTrial.add(new Slot<Row>(key, id, subId));
    slot.id = id;
    slot.subId = subId;
    const { begun } = this.workspace.commits;
    if (slot.usedIn !== begun) {
      slot.isReused = slot.usedIn > 0;
      slot.usedIn = begun;
      slot.place = this.used.push(slot) - 1;
    }
    return slot;
  }
}
