import type { Redis } from 'ioredis';
import { StockadeError } from '../../contract/errors.js';
import type { Keys } from '../../contract/names.js';
import { isoTime } from '../../contract/values.js';
import type { Engine } from '../../engine/engine.js';
import { findStanding } from '../../engine/kept-rejections.js';
import { findAwaitedIds } from '../../queue/awaited-ids.js';
import { shopNowMs } from '../../redis/clock.js';
import type { Connection } from '../../redis/connection.js';
import { luaBeside } from '../../redis/lua.js';
import { awaitedLater } from '../../redis/promises.js';
import type { RedisTarget } from '../../redis/target.js';
import { readArchiveState } from '../../store/archive/state.js';
import { numberOf } from '../../store/cursors.js';
import { earliestCursor, type FollowerId, followersKey, prunableTo } from '../../store/followers.js';
import { lastEventOf } from '../../store/head.js';
import { prunedIds } from '../../store/id-sets.js';
import { type JournalPage, lastCursorIn } from '../../store/journal.js';
import { type Step, StepFailure } from '../../store/step.js';
import { type Table, tables } from '../../store/table.js';
import { lenient } from '../../store/tidy.js';
import { journalPages, runsOf, tablePages } from '../../store/walk.js';
import type { Order } from '../../tables/orders.js';
import { pluginRows } from '../../tables/plugins.js';
import { rejections, type StoredRejection } from '../../tables/rejections.js';
import { withOwnEngine } from '../own-engine.js';
import { leftovers } from './leftovers.js';
import { noteMentions } from './mentions.js';
import { type Cutoff, deletePrunedPages, HAS_ARCHIVE, isPrunable, PruneStep } from './steps.js';
import '../../rules/index.js';

const MARK_PRUNED = luaBeside(import.meta.url, 'mark-pruned');
const PAGES_AHEAD = 2;

type Kind = 'orders' | 'offers' | 'rows' | 'results';

/** By table: what its rows count as in the report, unless they are results. */
const KINDS: Record<string, Kind> = { orders: 'orders', offers: 'offers', [pluginRows.name]: 'rows' };

export interface PruneOptions {
  before: Date;
  /** Counts, and deletes nothing. */
  dryRun?: boolean | undefined;
  /** Also deletes the confirmed orders that have units left to fulfil. */
  unfulfilled?: boolean | undefined;
  /** Called after each page. */
  onProgress?: (soFar: PruneReport) => void;
}

export interface PruneReport {
  shop: string;
  before: string;
  dryRun: boolean;
  orders: number;
  /** Closed offers. */
  offers: number;
  /** Recorded results other than orders. */
  results: number;
  /** Settled rows of plug-ins. */
  rows: number;
  events: number;
  /** Old orders that stay because they have units left to fulfil. */
  unfulfilled: number;
  /** Old records that stay because a job that has not completed names them. */
  keptForJobs: number;
  /** Records that stay because they, or what they refer to, cannot be read. */
  damaged: number;
  /** The followers for which old events or orders stay. */
  heldBackBy: FollowerId[];
}

/** Deletes results, finished orders and events from before a time. It may be stopped and run again at any point. */
export function pruneShop(target: RedisTarget, shop: string, options: PruneOptions): Promise<PruneReport> {
  return withOwnEngine(target, shop, 'prune', async (redis, engine) => {
    if (await readArchiveState(redis, engine.keys)) throw new StockadeError('invalid', HAS_ARCHIVE);
    const nowMs = await shopNowMs(redis, engine.keys);
    if (options.before.getTime() > nowMs) {
      throw new StockadeError(
        'invalid',
        `The time to prune before is in the future: Redis's clock says ${isoTime(nowMs)}`,
      );
    }
    return new Prune(redis, engine, shop, options).run();
  });
}

class Prune {
  private readonly keys: Keys;
  private readonly cutoff: Cutoff;
  private readonly report: PruneReport;
  /** When the oldest order that stays was placed. */
  private oldestOrderMs = Infinity;
  private anyMoved = false;

  constructor(
    private readonly redis: Connection,
    private readonly engine: Engine,
    shop: string,
    private readonly options: PruneOptions,
  ) {
    const { before, dryRun = false, unfulfilled = false } = options;
    const counts = { orders: 0, offers: 0, results: 0, rows: 0, events: 0, unfulfilled: 0, keptForJobs: 0, damaged: 0 };
    this.keys = engine.keys;
    this.cutoff = { beforeMs: before.getTime(), prunedTo: 0, unfulfilled };
    this.report = { shop, before: before.toISOString(), dryRun, ...counts, heldBackBy: [] };
  }

  async run(): Promise<PruneReport> {
    const { redis, engine, keys, cutoff, report } = this;
    // A transaction stamps its rows when it opens. An empty commit makes any that is already open start again.
    if (!report.dryRun) await engine.run([{ decide: () => undefined }]);
    const awaited = await findAwaitedIds(redis, report.shop);
    await this.pruneEvents();
    if (!report.dryRun) cutoff.prunedTo = await deletePrunedPages(redis, engine);

    // Rejections come last, since one stays while its order or offer does.
    const settling = tables.filter(({ settledAt, name }) => settledAt && name !== rejections.name);
    for (const table of [...settling, rejections as unknown as Table]) {
      const kind = KINDS[table.name] ?? 'results';
      await this.commitEach(this.findOld(table, kind, awaited), (outcome, step) => {
        if (outcome && step instanceof PruneStep) report[outcome instanceof StepFailure ? 'damaged' : kind]++;
      });
    }
    const placedTo = report.heldBackBy.length > 0 ? Infinity : cutoff.prunedTo;
    if (!report.dryRun) await this.commitEach(leftovers(redis, keys, { ...cutoff, placedTo, anyMoved: this.anyMoved }));
    return report;
  }

  /** Keeps a page waiting in the engine, which decides it while Redis applies the one before. */
  private async commitEach(pages: AsyncIterable<Step<unknown>[]>, see?: (outcome: unknown, step: unknown) => void) {
    const running: Promise<unknown>[] = [];
    for await (const steps of pages) {
      const run = this.engine.run(steps).then((outcomes) => {
        outcomes.forEach((outcome, i) => see?.(outcome, steps[i]));
        this.options.onProgress?.(this.report);
      });
      if (running.push(awaitedLater(run)) > PAGES_AHEAD) await running.shift();
    }
    await Promise.all(running);
  }

  private async *findOld(table: Table, kind: Kind, awaited: Set<string>) {
    const { redis, keys, report, cutoff } = this;
    const stored = lenient(table);
    for await (const page of tablePages(redis, keys, table)) {
      // A mirror whose cursor lies among the pruned events has yet to copy the orders themselves.
      const keepsAll = kind === 'orders' && (await this.leastNeeded(await earliestCursor(redis, keys))) < Infinity;
      let rows = page.map(([key, text]) => stored.decode(key, text)).filter((row) => !(row instanceof Error));
      report.damaged += page.length - rows.length;
      if (kind === 'orders') this.anyMoved ||= rows.some((row) => (row as Order).placed);
      if (table.name === rejections.name) rows = await this.notStanding(rows as StoredRejection[]);

      const steps: Step<unknown>[] = [];
      for (const row of rows) {
        const mayGo = !keepsAll && isPrunable(table, row, cutoff);
        if (!mayGo && !keepsAll && isPrunable(table, row, { ...cutoff, unfulfilled: true })) report.unfulfilled++;
        if (!mayGo || awaited.has(table.keyOf(row))) {
          if (mayGo) report.keptForJobs++;
          if (kind === 'orders') this.oldestOrderMs = Math.min(this.oldestOrderMs, (row as Order).createdAtMs);
        } else if (report.dryRun) report[kind]++;
        else steps.push(new PruneStep(table, row, cutoff));
      }
      const ids =
        steps.length > 0 ? rows.filter((row) => isPrunable(table, row, cutoff) && table.prunedId?.(row)).length : 0;
      if (ids > 0) steps.unshift({ decide: (draft) => prunedIds.makeRoom(draft, ids) });
      yield steps;
    }
  }

  /** The old rejections, without those that are, or may be, about an order or offer that stays. */
  private async notStanding(found: StoredRejection[]): Promise<StoredRejection[]> {
    const { beforeMs } = this.cutoff;
    const old = found.filter(({ atMs }) => atMs < beforeMs);
    const wouldGo = (table: Table, row: object) => this.report.dryRun && isPrunable(table, row, this.cutoff);
    const standing = await findStanding(this.redis, this.keys, old, wouldGo);
    return old.filter(({ id, atMs }) =>
      standing.get(id) === 'unknown' ? atMs < this.oldestOrderMs : !standing.has(id),
    );
  }

  /** Moves the mark past the old commits that every follower is done with. */
  private async pruneEvents(): Promise<void> {
    const { redis, keys, report } = this;
    const endOf = (commit: JournalPage[]) => lastCursorIn(commit.at(-1)!);
    for await (const commits of commitsAfter(redis, keys, numberOf(await earliestCursor(redis, keys)))) {
      const firstKept = commits.findIndex(([page]) => page!.atMs >= this.cutoff.beforeMs);
      let going = firstKept < 0 ? commits : commits.slice(0, firstKept);
      while (going.length > 0) {
        const last = endOf(going.at(-1)!);
        const neededAfter = await this.leastNeeded(last);
        if (neededAfter < Infinity) going = going.filter((commit) => numberOf(endOf(commit)) <= neededAfter);
        else if (report.dryRun || (await this.mark(going.flat(), last))) break;
      }
      for (const { lines } of going.flat()) report.events += lines.length;
      this.options.onProgress?.(report);
      if (going.length < commits.length) return;
    }
  }

  /** The script decides, since a follower can be added or sent back at any moment. */
  private async mark(pages: JournalPage[], last: string): Promise<boolean> {
    const { redis, keys } = this;
    for await (const steps of noteMentions(redis, keys, pages)) await this.engine.run(steps);
    return (await redis.eval(MARK_PRUNED, 2, keys.prunedTo, followersKey(keys), last)) === 1;
  }

  /** The event at which the slowest follower stands, or Infinity if all have reached `cursor`. Reports those behind. */
  private async leastNeeded(cursor: string): Promise<number> {
    const { redis, keys, report } = this;
    const behind = (await prunableTo(redis, keys)).filter(([, own]) => own < numberOf(cursor));
    report.heldBackBy = [...new Set([...report.heldBackBy, ...behind.map(([id]) => id)])];
    return Math.min(...behind.map(([, own]) => own));
  }
}

/** The journal as whole commits, so that a prune never takes only some of a command's events. */
async function* commitsAfter(redis: Redis, keys: Keys, after: number): AsyncGenerator<JournalPage[][]> {
  let commits: JournalPage[][] = [];
  for await (const pages of journalPages(redis, keys, lastEventOf(await redis.get(keys.head)), after)) {
    commits = runsOf([...commits.flat(), ...pages], (one, other) => one.tag === other.tag && one.atMs === other.atMs);
    yield commits.splice(0, commits.length - 1);
  }
  yield commits;
}
