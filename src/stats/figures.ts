import type { Redis } from 'ioredis';
import { keysOf } from '../contract/names.js';
import { atOnce } from '../store/reads.js';
import { countJobs, type JobCounts } from './backlog.js';
import { KEPT_MINUTES, LATENCY_BUCKETS, latencyOf, minuteKey, minuteOf, REASON, secondNow, SERIES } from './layout.js';

/** A second is reported once every process has had time to flush it. */
const SETTLE_SECONDS = 2;

/** Each series has one value for each of `seconds`. A latency is null where nothing was answered. */
export interface Figures extends Record<keyof typeof SERIES, number[]> {
  seconds: number[];
  medianMs: (number | null)[];
  p99Ms: (number | null)[];
  /** By reason, most frequent first, over the minutes that are kept. */
  rejections: [reason: string, count: number][];
  jobs: JobCounts;
}

function quantile(buckets: number[], share: number): number | null {
  let rank = share * buckets.reduce((sum, count) => sum + count, 0);
  return rank === 0 ? null : latencyOf(buckets.findIndex((count) => (rank -= count) <= 0));
}

/** What the whole fleet did for a shop in the last minutes. */
export async function readFigures(redis: Redis, shop: string): Promise<Figures> {
  const keys = keysOf(shop);
  const now = secondNow();
  const length = KEPT_MINUTES * 60;
  const seconds = Array.from({ length }, (_, i) => now - SETTLE_SECONDS - length + 1 + i);
  const firstMinute = minuteOf(seconds[0]!);

  const multi = redis.multi();
  for (let minute = firstMinute; minute <= minuteOf(now); minute++) multi.hgetall(minuteKey(keys, minute));
  const [minutes, jobs] = await Promise.all([atOnce<Record<string, string>[]>(multi), countJobs(redis, shop)]);

  const at = (second: number, series: string | number) =>
    Number(minutes[minuteOf(second) - firstMinute]![`${second % 60}:${series}`] ?? 0);
  const series = (name: keyof typeof SERIES) => seconds.map((second) => at(second, SERIES[name]));
  const commands = series('commands');
  const latencies = seconds.map((second, i) =>
    Array.from({ length: commands[i] ? LATENCY_BUCKETS : 0 }, (_, bucket) => at(second, bucket)),
  );

  const rejections = new Map<string, number>();
  for (const [field, count] of minutes.flatMap((fields) => Object.entries(fields))) {
    if (!field.startsWith(REASON)) continue;
    const reason = field.slice(REASON.length + 1);
    rejections.set(reason, (rejections.get(reason) ?? 0) + Number(count));
  }

  return {
    seconds,
    commands,
    orders: series('orders'),
    rejected: series('rejected'),
    backlog: series('backlog'),
    medianMs: latencies.map((buckets) => quantile(buckets, 0.5)),
    p99Ms: latencies.map((buckets) => quantile(buckets, 0.99)),
    rejections: [...rejections].sort((a, b) => b[1] - a[1]),
    jobs,
  };
}
