import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { commands, type CommandType } from '../../contract/commands.js';
import { messageOf } from '../../contract/errors.js';
import { keysOf } from '../../contract/names.js';
import type { Outcome } from '../../contract/results.js';
import { countUnfinished } from '../../queue/backlog.js';
import type { Link } from '../../redis/link.js';
import type { SaleNotice } from '../../tables/sales.js';
import { bucketOf, KEPT_MINUTES, minuteKey, minuteOf, REASON, SALE, secondNow, SERIES } from './layout.js';
import { OutcomeCounts, OutcomeLabels } from './outcome-counts.js';
import { addTakings } from './takings.js';

const LAST_FLUSH_WITHIN_MS = 500;
/** Only the busiest sales of a second are written, however many sell. */
const SALES_A_SECOND = 20;

/** What was answered in one second. `latencies` has the number of commands in each bucket. */
interface Tally {
  outcomes: OutcomeCounts;
  latencies: number[];
  /** Orders that were steps of a transaction or of a plug-in. */
  orderSteps: number;
  bySale: Map<string, number>;
  /** By currency, which is empty for the shop's funds. */
  takings: Map<string, number>;
}

const isOrder = (type: string) => commands[type as CommandType]?.countsAsOrder;

/** What a second adds to each field of its minute. */
function fieldsOf(second: number, { outcomes, latencies, orderSteps, bySale }: Tally): Map<string, number> {
  const fields = new Map<string, number>();
  const add = (name: string, count: number) => fields.set(name, (fields.get(name) ?? 0) + count);
  const field = (series: string | number) => `${second % 60}:${series}`;
  for (const { type, status, reason, count } of outcomes) {
    add(field(SERIES.commands), count);
    if (status === 'accepted' && isOrder(type)) add(field(SERIES.orders), count);
    if (status !== 'rejected') continue;
    add(field(SERIES.rejected), count);
    add(`${REASON}:${reason}`, count);
  }
  if (orderSteps > 0) add(field(SERIES.orders), orderSteps);
  for (const [bucket, count] of latencies.entries()) if (count) add(field(bucket), count);
  const busiest = [...bySale].sort((a, b) => b[1] - a[1]).slice(0, SALES_A_SECOND);
  for (const [saleId, count] of busiest) add(`${SALE}:${saleId}`, count);
  return fields;
}

/** Counts what this process answers for a shop, and adds it to the fleet's figures once a second. */
export class Recorder {
  private tallies = new Map<number, Tally>();
  private timer: NodeJS.Timeout | undefined;
  private flushed = Promise.resolve();
  private stopped = false;

  constructor(
    private readonly link: Link,
    private readonly labels = new OutcomeLabels(),
  ) {}

  /** Gives the counts of these outcomes. */
  count(outcomes: readonly Outcome[], latencyMs: number, second = secondNow()): OutcomeCounts {
    const counts = new OutcomeCounts();
    const tally = this.tallyOf(second);
    for (const outcome of outcomes) {
      this.labels.count(outcome, counts);
      if (outcome.type === 'transaction' && outcome.status === 'accepted' && !outcome.replayed)
        tally.orderSteps += outcome.results.filter(({ type }) => isOrder(type)).length;
    }
    const bucket = bucketOf(latencyMs);
    tally.latencies[bucket] = (tally.latencies[bucket] ?? 0) + outcomes.length;
    tally.outcomes.merge(counts);
    return counts;
  }

  countOrderStep(): void {
    this.tallyOf(secondNow()).orderSteps++;
  }

  countSale({ saleId, currency = '', orders, takings }: SaleNotice): void {
    const tally = this.tallyOf(secondNow());
    if (orders) tally.bySale.set(saleId, (tally.bySale.get(saleId) ?? 0) + orders);
    if (takings) tally.takings.set(currency, (tally.takings.get(currency) ?? 0) + takings);
  }

  /** A process without workers records too: the backlog matters most when no worker is running. */
  start(): void {
    if (this.stopped) return;
    const justAfterNextSecond = 1_010 - (Date.now() % 1_000);
    this.timer = setTimeout(() => {
      this.flushed = this.flush().then(() => this.start());
    }, justAfterNextSecond);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    const last = this.flushed.then(() => (this.tallies.size > 0 ? this.flush() : undefined));
    await Promise.race([last, sleep(LAST_FLUSH_WITHIN_MS, undefined, { ref: false })]);
  }

  /** Figures that cannot be written are dropped. The workers and /readyz already report an outage. */
  async flush(): Promise<void> {
    const { tallies } = this;
    this.tallies = new Map();
    try {
      const { redis } = await this.link.session();
      const { waiting, active } = await countUnfinished(redis, this.link.shop);
      if (tallies.size > 0 || waiting + active > 0) await this.write(redis, tallies, waiting + active);
    } catch (error) {
      // A refused MULTI keeps its cause in `previousErrors`.
      const cause = (error as { previousErrors?: unknown[] }).previousErrors?.[0] ?? error;
      if (/^(READONLY|MOVED)/.test(messageOf(cause))) this.link.drop();
    }
  }

  private tallyOf(second: number): Tally {
    let tally = this.tallies.get(second);
    if (tally) return tally;
    tally = { outcomes: new OutcomeCounts(), latencies: [], orderSteps: 0, bySale: new Map(), takings: new Map() };
    this.tallies.set(second, tally);
    return tally;
  }

  private async write(redis: Redis, tallies: Map<number, Tally>, backlog: number): Promise<void> {
    const keys = keysOf(this.link.shop);
    const multi = redis.multi();
    const written = new Set<string>();
    const keyOf = (second: number) => {
      const key = minuteKey(keys, minuteOf(second));
      written.add(key);
      return key;
    };

    for (const [second, tally] of tallies) {
      for (const [field, count] of fieldsOf(second, tally)) multi.hincrby(keyOf(second), field, count);
      for (const [currency, amount] of tally.takings) addTakings(multi, keys, second, currency, amount);
    }
    const justEnded = secondNow() - 1;
    if (backlog > 0) multi.hset(keyOf(justEnded), `${justEnded % 60}:${SERIES.backlog}`, backlog);
    for (const key of written) multi.expire(key, KEPT_MINUTES * 60);
    await multi.exec();
  }
}
