import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { type Keys, keysOf } from '../../contract/names.js';
import type { Subject } from '../../contract/subjects/index.js';
import type { RedisTarget } from '../../redis/target.js';
import { auditHistories } from '../../rules/history/audit.js';
import { audits } from '../../rules/index.js';
import type { Audit, SubjectAudit } from '../../store/audit/declare.js';
import { Findings, type Violation } from '../../store/audit/findings.js';
import { Ledger } from '../../store/audit/ledger.js';
import { Snapshot } from '../../store/audit/snapshot.js';
import { PrunedMeanwhile, Source } from '../../store/audit/source.js';
import { START } from '../../store/cursors.js';
import { parseHead } from '../../store/head.js';
import { withServedShop } from '../../store/served-session.js';
import { followJournal } from './journal.js';
import { scanKeysById } from './keys-by-id.js';
import { isReadable, scanPrunedIds, scanRejections } from './storage.js';

type Count = (typeof audits)[Subject]['counts'][number] | 'results' | 'events';

const subjects: SubjectAudit<Count>[] = Object.values(audits);
const counts: Count[] = [...subjects.flatMap(({ counts }) => counts), 'results', 'events'];

export interface AuditOptions {
  /** Called after each page, with what is being done and how many records have been read. */
  onProgress?: (stage: string, records: number) => void;
  /** How many small facts are held before they go to a temporary file. Default 50,000. */
  rowsInMemory?: number;
}

export interface AuditReport {
  shop: string;
  ok: boolean;
  /** The first few of each invariant. */
  problems: Violation[];
  problemCount: number;
  checked: Audit<Count>['checked'];
  /** The cursor of the event at which the shop was judged. */
  cursor: string;
  elapsedMs: number;
}

const PRUNE_IS_OVER_AFTER_MS = 500;

/** Checks every invariant of a shop, which may be busy. It throws only if it could not finish. */
export function auditShop(target: RedisTarget, shop: string, options: AuditOptions = {}): Promise<AuditReport> {
  const startedAt = performance.now();
  return withServedShop(target, shop, async (redis) => {
    const keys = keysOf(shop);
    for (;;) {
      const verdict = await unlessPruned(attempt(redis, keys, options));
      if (verdict) return { shop, ...verdict, elapsedMs: Math.round(performance.now() - startedAt) };
      do options.onProgress?.('Waiting for a prune', 0);
      while (!(await unlessPruned(staysUnpruned(new Source(redis, keys)))));
    }
  });
}

function unlessPruned<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (error instanceof PrunedMeanwhile) return undefined;
    throw error;
  });
}

async function staysUnpruned(source: Source): Promise<true> {
  await source.moment();
  await sleep(PRUNE_IS_OVER_AFTER_MS);
  await source.moment();
  return true;
}

async function attempt(redis: Redis, keys: Keys, { onProgress, rowsInMemory = 50_000 }: AuditOptions) {
  let stage = 'Reading the shop';
  const checked = Object.fromEntries(counts.map((name) => [name, 0])) as Record<Count, number>;
  const records = () => Object.values(checked).reduce((sum, count) => sum + count);
  const source = new Source(redis, keys, () => onProgress?.(stage, records()));
  const [snapshot, ledger, findings] = [new Snapshot(rowsInMemory), new Ledger(rowsInMemory), new Findings()];
  const audit = { source, snapshot, ledger, findings, checked };
  const verdict = (cursor: string) => {
    const { problems, count } = findings;
    return { ok: count === 0, problems, problemCount: count, checked, cursor };
  };

  try {
    if (!(await isReadable(audit))) return verdict(START);
    const { lastEvent: scannedFrom } = await source.moment();
    await scanRejections(audit);
    await scanPrunedIds(audit);
    for (const subject of subjects) {
      await subject.scan?.(audit);
      await source.moment();
    }
    await scanKeysById(audit, subjects);
    const end = await source.moment();

    stage = 'Reading the journal';
    await followJournal(audit, subjects, scannedFrom, end);
    await auditHistories(audit);
    await source.moment();

    stage = 'Reconciling';
    for (const partition of snapshot.partitions()) {
      partition.enterAccounts(ledger);
      for (const subject of subjects) await subject.reconcile(audit, partition);
      ledger.makeRoom();
      source.onPage?.();
    }
    ledger.settle(findings, end.totals);
    return verdict(parseHead(end.head).cursor);
  } finally {
    snapshot.close();
    ledger.close();
  }
}
