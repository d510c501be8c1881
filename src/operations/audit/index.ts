import type { Redis } from 'ioredis';
import { StockadeError } from '../../contract/errors.js';
import { type Keys, keysOf } from '../../contract/names.js';
import { subscribeOnceRoom } from '../../redis/pressure.js';
import { Session } from '../../redis/session.js';
import type { RedisTarget } from '../../redis/target.js';
import { isCursor, numberOf, START } from '../../store/cursors.js';
import { earliestCursor, kindOf, MIRROR, nameOf, prunableTo } from '../../store/followers.js';
import { formatProblem, requireServed, withServedShop } from '../../store/format.js';
import { parseHead } from '../../store/head.js';
import { totals } from '../../store/totals.js';
import { wrongType } from '../../store/workspace.js';
import { rejections } from '../../tables/rejections.js';
import { results } from '../../tables/results.js';
import { Books } from './books.js';
import { checkCodes, checkPromotions, checkSales } from './box-office.js';
import { checkAssets, checkItems, checkMoney, checkOffers, checkUsers } from './economy.js';
import { Findings, quote, type Violation } from './findings.js';
import { type Checked, Inspection, nothingChecked } from './inspection.js';
import { checkIdSets, checkJournal } from './journal.js';
import { Ledger } from './ledger.js';
import { checkOrders } from './orders.js';
import { checkPlugins } from './plugins.js';
import { isPerId, Snapshot, storedKeys, Unheard } from './snapshot.js';
import { Spill } from './spill.js';

export interface AuditOptions {
  /** Called after each page, with what is being done and how many records have been read. */
  onProgress?: (stage: string, records: number) => void;
  /** How many small rows are held before they go to a temporary file. Default 50,000. */
  rowsInMemory?: number;
}

export interface AuditReport {
  shop: string;
  ok: boolean;
  /** The first few of each invariant. */
  problems: Violation[];
  problemCount: number;
  checked: Checked;
  /** The cursor of the event at which the shop was judged. */
  cursor: string;
  elapsedMs: number;
}

/** A busy shop usually fails the first attempt at once. Any other fails only if a worker dies or loses Redis in a commit. */
const MOST_ATTEMPTS = 20;

/** Checks every invariant of a shop, which may be busy. It throws only if it could not finish. */
export function auditShop(target: RedisTarget, shop: string, options: AuditOptions = {}): Promise<AuditReport> {
  const { onProgress, rowsInMemory = 50_000 } = options;
  const startedAt = performance.now();
  const keys = keysOf(shop);
  function report({ problems, count }: Findings, checked = nothingChecked(), cursor = START): AuditReport {
    const elapsedMs = Math.round(performance.now() - startedAt);
    return { shop, ok: count === 0, problems, problemCount: count, checked, cursor, elapsedMs };
  }

  return withServedShop(target, shop, async (redis) => {
    await requireKnown(redis, shop);
    const unreadable = await findUnreadable(redis, keys);
    if (unreadable.count > 0) return report(unreadable);
    let listener: Session | undefined;
    for (let attempt = 1; ; attempt++) {
      const spill = new Spill(rowsInMemory);
      try {
        if (!listener?.isOpen) {
          const { redis: hearing } = (listener = await Session.open(target, shop));
          await subscribeOnceRoom(() => hearing.ssubscribe(keys.commits));
        }
        const snapshot = new Snapshot(redis, keys, spill, (cells) => onProgress?.('Reading the shop', cells));
        await snapshot.take(listener.redis);
        listener.close();
        await snapshot.takeArchive();
        await requireKnown(redis, shop);

        const inspect = (stage: string, ledger: Ledger) =>
          checkAll(new Inspection(redis, keys, snapshot, ledger, (records) => onProgress?.(stage, records)));
        let audit = await inspect('Reconciling', new Ledger(spill));
        const suspects = audit.ledger.unbalanced();
        if (suspects.size > 0) audit = await inspect('Finding what does not add up', new Ledger(spill, suspects));
        await checkFollowers(redis, keys, audit.findings);
        return report(audit.findings, audit.checked, snapshot.cursor);
      } catch (error) {
        if (error instanceof Unheard && attempt < MOST_ATTEMPTS) continue;
        listener?.close();
        throw error;
      } finally {
        spill.close();
      }
    }
  });
}

/** Refuses a shop that is being converted, or that a newer version has served. */
async function requireKnown(redis: Redis, shop: string): Promise<void> {
  await requireServed(redis, shop, true);
  const problem = formatProblem(null, await redis.get(keysOf(shop).revision));
  if (problem) throw new StockadeError('unavailable', `The shop ${problem}`);
}

/** Without one of these keys nothing else adds up, and a flood of consequences would hide the cause. */
async function findUnreadable(redis: Redis, keys: Keys): Promise<Findings> {
  const findings = new Findings();
  const whole = storedKeys().flatMap((it) => (isPerId(it) ? [] : [[it.key(keys), it.type] as const]));
  const wanted = [[keys.head, 'string'], [keys.prunedTo, 'string'], ...whole] as const;
  const types = await Promise.all(wanted.map(([key]) => redis.type(key)));
  wanted.forEach(
    ([key, type], i) => [type, 'none'].includes(types[i]!) || findings.add('storage', wrongType(key).message),
  );
  const [head, prunedTo] = await redis.mget(keys.head, keys.prunedTo);
  if (!isCursor(prunedTo ?? START)) findings.damaged(`The key ${quote(keys.prunedTo)}`);
  try {
    parseHead(head);
  } catch {
    findings.damaged(`The key ${quote(keys.head)}`);
  }
  return findings;
}

/** The mark is read first, since no follower goes back past it. A new mirror starts among the pruned events. */
async function checkFollowers(redis: Redis, keys: Keys, findings: Findings): Promise<void> {
  const prunedTo = numberOf(await earliestCursor(redis, keys));
  for (const [id, last] of await prunableTo(redis, keys)) {
    if (id === MIRROR || last >= prunedTo) continue;
    findings.add('journal', `The ${kindOf(id)} ${quote(nameOf(id))} still needs event ${last + 1}, which was pruned`);
  }
}

/** A check comes after those that leave notes for it. */
async function checkAll(audit: Inspection): Promise<Inspection> {
  const books = new Books(audit);
  await audit.each(totals, ({ name, value }) => books.totals.set(name, value));
  await audit.each(results, () => audit.checked.results++);
  await audit.each(rejections, () => audit.checked.results++);
  for (const check of [checkIdSets, checkJournal, checkSales, checkPromotions, checkItems, checkAssets]) {
    await check(audit, books);
  }
  for (const check of [checkOffers, checkUsers, checkOrders, checkCodes, checkPlugins]) await check(audit, books);
  checkMoney(books);
  await audit.finish();
  return audit;
}
