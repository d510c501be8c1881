import { setTimeout as sleep } from 'node:timers/promises';
import { readInfo } from '../../dist/redis/info.js';
import { assertAccepted } from '../load.js';
import { workloads } from '../workloads.js';

/** A shop looks about more often for some seconds after a command. */
const SETTLE_MS = 10_000;

/** What Redis is asked a second, calls inside scripts included, by a service and a client that have nothing to do. */
export async function idleShop({ redis }, { send, setUp }, { seconds = 20 }) {
  await setUp(workloads.hot.setUp());
  assertAccepted(await workloads.hot.task(send, 0));
  await sleep(SETTLE_MS);
  await redis.config('RESETSTAT');
  await sleep(seconds * 1000);
  const rates = Object.entries(await readInfo(redis, 'commandstats'))
    .filter(([name]) => name.startsWith('cmdstat_') && name !== 'cmdstat_config|resetstat')
    .map(([name, stats]) => [name.replace('cmdstat_', ''), /calls=(\d+)/.exec(stats)[1] / seconds]);
  return { rate: rates.reduce((sum, [, rate]) => sum + rate, 0), byCommand: Object.fromEntries(rates) };
}
