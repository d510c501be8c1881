import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../engine/engine.js';
import { shopNowMs } from '../redis/clock.js';
import { awaitedLater } from '../redis/promises.js';
import type { Session } from '../redis/session.js';
import { type ArchiveState, archiveState, cellKey, onlyCell, readArchiveState, STATE } from '../store/archive/state.js';
import { numberOf, START } from '../store/cursors.js';
import type { Draft } from '../store/draft.js';
import { archivedIds, type HashedId } from '../store/id-sets.js';
import { firstOf } from '../store/ids.js';
import { journal, lastCursorIn } from '../store/journal.js';
import { DELETED, type TableLayout } from '../store/layout.js';
import { readCells } from '../store/read.js';
import { Postponed, type Step, StepFailure } from '../store/step.js';
import { partsOf, readAhead } from '../store/walk.js';
import type { ArchiveDatabase, Cells } from './database.js';
import { type DueRow, entriesOf, type Entry } from './due-rows.js';
import { ChangeWatch, leave } from './leaving.js';

/*
 * A move takes some rows of one table from Redis to the archive, each step after the one before:
 *   1. Their keys join the ids that the archive may have.
 *   2. A commit notes that the move is pending.
 *   3. PostgreSQL commits the rows.
 *   4. A commit makes the move the shop's own.
 *   5. Each row that is still as it was is deleted.
 * Whoever finds a move pending has PostgreSQL settle whether it was made, and takes the fourth step.
 */

const ROWS_PER_STEP = 250;
/** For so long, a pending move may be another worker's that is still under way. */
const PENDING_MS = 5_000;

/** Someone else has made a move. An erasure does so, to keep rows that were read before it out of the archive. */
export class Overtaken extends Error {
  override message = 'Another process is moving rows to the archive';
}

type Position = Pick<ArchiveState, 'tag' | 'number'>;

interface Batch {
  rows: DueRow[];
  /** The keys of which the archive may have a version already. */
  known: Set<string>;
}

/** A group of an index, as it is named among the archived ids. */
export const groupIdOf = ([index, entry]: Entry) => cellKey(index, firstOf(entry));

/** Makes moves one after the other. Only rows that were read since it was opened may be given to it. */
export class Mover {
  /** The tag of the last move that each engine began. */
  private static readonly begun = new WeakMap<Engine, string>();
  private readonly changes = new ChangeWatch();

  private constructor(
    private readonly session: Session,
    private readonly engine: Engine,
    private readonly database: ArchiveDatabase,
    public state: ArchiveState,
  ) {}

  /** Undefined if the shop has no archive. Unless it `takesOver`, it leaves a move that may be under way alone. */
  static async open(session: Session, engine: Engine, database: ArchiveDatabase, takesOver = false) {
    const { redis } = session;
    const [state, nowMs] = await Promise.all([readArchiveState(redis, engine.keys), shopNowMs(redis, engine.keys)]);
    if (!state) return undefined;
    const mover = new Mover(session, engine, database, state);
    const { pending } = state;
    if (!pending) {
      await database.check(state);
      return mover;
    }
    const mayBeUnderWay = pending.tag !== Mover.begun.get(engine) && Math.abs(nowMs - pending.atMs) < PENDING_MS;
    if (mayBeUnderWay && !takesOver) throw new Overtaken();
    await session.fenced();
    await mover.finish({ tag: pending.tag, number: (await database.addMove(state, pending.tag)).number });
    return mover;
  }

  /** Gives a shop its archive, unless it has just got one. */
  static async attach(shop: string, engine: Engine, database: ArchiveDatabase): Promise<void> {
    const position = await database.add(shop);
    const decide = (draft: Draft) => {
      if (archiveState(draft).get(STATE)) return;
      archiveState(draft).set({ name: STATE, ...position, eventsTo: START, movedAtMs: draft.nowMs, moved: {} });
    };
    await commit(engine, [{ decide }]);
  }

  /** Makes a move without rows, which overtakes every other mover. */
  async overtake(): Promise<void> {
    await this.finish(await this.make(journal, { rows: [], known: new Set() }));
  }

  /** Speeds up the moves of rows that are read from now on. It costs a commit, and lasts until `stopWatching`. */
  async watch(tables: TableLayout[]): Promise<void> {
    await commit(this.engine, [{ decide: (draft) => this.changes.begin(draft, tables) }]);
  }

  stopWatching(): void {
    this.changes.end();
  }

  /** Makes a move of each batch. While PostgreSQL takes one in, the next is made ready and the last leaves Redis. */
  async *moveAll(table: TableLayout, batches: AsyncIterable<DueRow[]>): AsyncGenerator<void> {
    let ending: Promise<unknown> | undefined;
    try {
      for await (const batch of readAhead(this.prepare(table, batches))) {
        const position = await this.make(table, batch);
        await ending;
        const parts = [...partsOf(batch.rows, ROWS_PER_STEP)];
        const steps = parts.map((part) => leave(table, position.tag, part, this.changes));
        // The pause lets the next move get into the engine's queue first, so that it need not wait for the deletions.
        ending = awaitedLater(Promise.all([this.finish(position), sleep(2).then(() => commit(this.engine, steps))]));
        yield;
      }
    } finally {
      await Promise.allSettled([ending]);
    }
    await ending;
  }

  /** Notes that the archive may have some ids. Resolves with those of them, and of `others`, that it may have had before. */
  async remember(ids: string[], others: string[] = []): Promise<string[]> {
    const stepsFor = (some: string[], isKnown: (draft: Draft, id: HashedId) => boolean) =>
      [...partsOf(some, ROWS_PER_STEP)].map((part) => {
        const hashed = part.map((id) => archivedIds.hash(id));
        return {
          prefetch: (draft: Draft) => hashed.forEach((id) => archivedIds.prefetch(draft, id)),
          decide: (draft: Draft) => part.filter((_, i) => isKnown(draft, hashed[i]!)),
        };
      });
    const known = await commit(this.engine, [
      ...stepsFor(ids, (draft, id) => !archivedIds.add(draft, id)),
      ...stepsFor(others, (draft, id) => archivedIds.has(draft, id)),
      { kind: 'make room', decide: (draft) => (archivedIds.makeRoom(draft, 0), []) },
    ]);
    return known.flat();
  }

  private async *prepare(table: TableLayout, batches: AsyncIterable<DueRow[]>): AsyncGenerator<Batch> {
    for await (const rows of batches) {
      const [ids, deleted]: [string[], string[]] = [[], []];
      const groups = new Set<string>();
      for (const { key, text, entries } of rows) {
        if (!table.closedAt) (text === DELETED ? deleted : ids).push(key);
        for (const entry of entries) groups.add(groupIdOf(entry));
      }
      const known = await this.remember([...ids, ...groups], deleted);
      yield { rows, known: new Set(known.filter((id) => !groups.has(id))) };
    }
  }

  /** Resolves once PostgreSQL has the move. */
  private async make(table: TableLayout, { rows, known }: Batch): Promise<Position> {
    const [tag, before] = [randomUUID(), this.state];
    const pages = table === journal ? rows : [];
    const hasLeftBefore = ({ key }: DueRow) => Number(key) <= numberOf(before.eventsTo);
    const last = pages.at(-1);
    const eventsTo = !last || hasLeftBefore(last) ? before.eventsTo : lastCursorIn(journal.decode(last.key, last.text));
    function decide(draft: Draft): void {
      const state = archiveState(draft).require(STATE);
      if (state.tag !== before.tag || state.pending) throw new Overtaken();
      archiveState(draft).update(state, { eventsTo, pending: { tag, atMs: draft.nowMs } });
    }
    Mover.begun.set(this.engine, tag);
    await commit(this.engine, [{ decide }]);
    // A failover could take back rows that were read, and the archive must not get those.
    await this.session.fenced();

    // Only an erasure changes an event, and what it took must not stay in an earlier version.
    const overwritten = pages.filter(hasLeftBefore).map(({ key }) => cellKey(table, key));
    const cellsOf = () => this.cellsOf(table, rows, known);
    const { number, isNew } = await this.database.addMove(before, tag, cellsOf, overwritten);
    if (!isNew) throw new Overtaken();
    this.state = { ...before, eventsTo };
    return { tag, number };
  }

  private async cellsOf(table: TableLayout, rows: DueRow[], known: Set<string>): Promise<Cells> {
    const cells: Cells = new Map();
    // A later version of a row may have other entries, so the earlier ones are deleted.
    for (const row of await this.earlierVersions(table, table.feeds.length > 0 ? [...known] : [])) {
      for (const entry of entriesOf(table, row)) cells.set(cellKey(...entry), null);
    }
    for (const { key, text, entries } of rows) {
      if (text !== DELETED) cells.set(cellKey(table, key), text);
      else if (known.has(key)) cells.set(cellKey(table, key), null);
      for (const entry of entries) cells.set(cellKey(...entry), '');
    }
    return cells;
  }

  private async earlierVersions(table: TableLayout, keys: string[]): Promise<object[]> {
    const rows: object[] = [];
    while (keys.length > 0) {
      const ranges = keys.map((key) => onlyCell(cellKey(table, key)));
      for (const [cell] of await readCells(this.session.redis, this.state, ranges, 2 ** 22)) {
        const key = keys.shift()!;
        if (cell) rows.push(table.decode(key, cell[1]));
      }
    }
    return rows;
  }

  /** The next move may begin before this resolves. It is then decided after this, and fails if this does. */
  private async finish(position: Position): Promise<void> {
    this.state = { ...this.state, ...position, pending: undefined };
    function decide(draft: Draft): void {
      const state = archiveState(draft).require(STATE);
      if (state.pending?.tag === position.tag)
        archiveState(draft).update(state, { ...position, movedAtMs: draft.nowMs, pending: undefined });
      else if (state.tag !== position.tag) throw new Overtaken();
    }
    await commit(this.engine, [{ decide }]);
  }
}

/** Gives the outcomes of those steps that were not postponed. */
async function commit<T>(engine: Engine, steps: Step<T>[]): Promise<T[]> {
  const outcomes = (await engine.run(steps, { independent: true })).filter((it) => !(it instanceof Postponed));
  for (const outcome of outcomes) if (outcome instanceof StepFailure) throw outcome.error;
  return outcomes as T[];
}
