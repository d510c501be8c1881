import { keysOf } from '../../contract/names.js';
import { type QueueState, QueueWatch } from '../../queue/backlog.js';
import type { Link } from '../../redis/link.js';
import {
  KEPT_MINUTES,
  LATENCY_BUCKETS,
  latencyOf,
  minuteKey,
  minuteOf,
  REASON,
  SALE,
  secondNow,
  SERIES,
} from './layout.js';

/** A second is reported once every process has had time to flush it. */
const SETTLE_SECONDS = 2;
/** Allows for a flush that was held up, and for a clock that is behind. */
const FINISHED_AFTER_SECONDS = 30;
const BUSIEST = { minutes: 5, sales: 10 };

/** Each series has one value for each of `seconds`. A latency is null where nothing was answered. */
export interface Figures extends Record<keyof typeof SERIES, number[]>, QueueState {
  seconds: number[];
  medianMs: (number | null)[];
  p99Ms: (number | null)[];
  /** By reason, most frequent first, over the minutes that are kept. */
  rejections: [reason: string, count: number][];
  /** The sales with the most new orders in the last five minutes or so. */
  busiest: [saleId: string, orders: number][];
}

function quantile(buckets: number[], share: number): number | null {
  let rank = share * buckets.reduce((sum, count) => sum + count, 0);
  return rank === 0 ? null : latencyOf(buckets.findIndex((count) => (rank -= count) <= 0));
}

/** One minute's hash, with a value in each series for each of its seconds. */
function parseMinute(fields: Record<string, string>) {
  const at = (second: number, series: string | number) => Number(fields[`${second}:${series}`] ?? 0);
  const seconds = Array.from({ length: 60 }, (_, second) => second);
  const series = (name: keyof typeof SERIES) => seconds.map((second) => at(second, SERIES[name]));
  const named = (kind: string) =>
    Object.keys(fields).flatMap((field) =>
      field.startsWith(`${kind}:`) ? [[field.slice(kind.length + 1), Number(fields[field])] as const] : [],
    );
  const commands = series('commands');
  const latencies = seconds.map((second) =>
    Array.from({ length: commands[second] ? LATENCY_BUCKETS : 0 }, (_, bucket) => at(second, bucket)),
  );
  return {
    commands,
    orders: series('orders'),
    rejected: series('rejected'),
    backlog: series('backlog'),
    medianMs: latencies.map((buckets) => quantile(buckets, 0.5)),
    p99Ms: latencies.map((buckets) => quantile(buckets, 0.99)),
    reasons: named(REASON),
    sales: named(SALE),
  };
}

type Minute = ReturnType<typeof parseMinute>;

/** Adds counts up by name, and puts the largest first. */
function ranked(counts: (readonly [string, number])[]): [string, number][] {
  const sums = new Map<string, number>();
  for (const [name, count] of counts) sums.set(name, (sums.get(name) ?? 0) + count);
  return [...sums].sort((a, b) => b[1] - a[1]);
}

/** Reads what the whole fleet did for a shop in the last minutes. */
export class FigureReader {
  /** Minutes that nobody writes to any more. Every open page asks once a second, while a drop needs the processor. */
  private readonly finished = new Map<number, Minute>();
  private readonly queue: QueueWatch;

  constructor(private readonly link: Link) {
    this.queue = new QueueWatch(link);
  }

  async read(): Promise<Figures> {
    const { redis } = await this.link.session();
    const { shop } = this.link;
    const now = secondNow();
    const length = KEPT_MINUTES * 60;
    const first = now - SETTLE_SECONDS - length + 1;
    for (const minute of this.finished.keys()) if (minute < minuteOf(first)) this.finished.delete(minute);

    const reading = Array.from({ length: minuteOf(now) - minuteOf(first) + 1 }, async (_, i) => {
      const minute = minuteOf(first) + i;
      const found = this.finished.get(minute) ?? parseMinute(await redis.hgetall(minuteKey(keysOf(shop), minute)));
      if (minute < minuteOf(now - FINISHED_AFTER_SECONDS)) this.finished.set(minute, found);
      return found;
    });
    const [minutes, queue] = await Promise.all([Promise.all(reading), this.queue.look()]);

    const joined = <T>(pick: (minute: Minute) => T[]) => minutes.flatMap(pick).splice(first % 60, length);
    return {
      seconds: Array.from({ length }, (_, i) => first + i),
      commands: joined(({ commands }) => commands),
      orders: joined(({ orders }) => orders),
      rejected: joined(({ rejected }) => rejected),
      backlog: joined(({ backlog }) => backlog),
      medianMs: joined(({ medianMs }) => medianMs),
      p99Ms: joined(({ p99Ms }) => p99Ms),
      rejections: ranked(minutes.flatMap(({ reasons }) => reasons)),
      busiest: ranked(minutes.slice(-BUSIEST.minutes - 1).flatMap(({ sales }) => sales)).slice(0, BUSIEST.sales),
      ...queue,
    };
  }
}
