import type { Redis } from 'ioredis';
import { type Keys, keysOf } from '../contract/names.js';
import { shopNowMs } from '../redis/clock.js';
import { deadlines, FAR_OFF, parseDeadline, WHOLE_SHOP } from '../store/deadlines.js';
import { lexRange } from '../store/ids.js';
import { readRow } from '../store/read.js';
import { timers } from '../tables/plugins.js';

/** A century, which keeps every time within what the shop can store. */
const MOST_MS = 100 * 366 * 24 * 60 * 60 * 1000;

/** After so many failures a timer is still tried at each stop, but gets no stops of its own: they would have no end. */
const STOPS_PER_FAILING_TIMER = 5;

const MOST_STOPS_AT_ONE_TIME = 200;

/** The first deadline of a scope that is worth a stop. */
async function nextIn(redis: Redis, keys: Keys, scope: string) {
  for (let after: string | undefined; ;) {
    [after] = await redis.zrangebylex(deadlines.key(keys), ...lexRange(scope, after), 'LIMIT', 0, 1);
    if (after === undefined) return [];
    const deadline = parseDeadline(after);
    const timer = deadline.table === timers.name ? await readRow(redis, keys, timers, deadline.key) : undefined;
    if ((timer?.failed?.times ?? 0) < STOPS_PER_FAILING_TIMER) return [deadline];
  }
}

/**
 * Moves the clocks of some shops on together, from one deadline to the next, and has `catchUp` run what is due at
 * each. The clocks also go on ticking, so they end exactly `ms` further ahead of Redis's than they began.
 */
export async function advanceClocks(redis: Redis, shops: string[], ms: number, catchUp: () => Promise<void>) {
  if (typeof ms !== 'number' || !(ms >= 0 && ms <= MOST_MS)) {
    throw new RangeError(`advanceTime takes milliseconds, from 0 up to a hundred years, and got ${String(ms)}`);
  }
  const all = shops.map(keysOf);
  // A shop that was added since the last call first catches up with the others.
  const aheadMs = Math.max(...(await Promise.all(all.map(({ clock }) => redis.get(clock)))).map(Number));
  await Promise.all(all.map(({ clock }) => redis.set(clock, aheadMs)));
  for (let leftMs = Math.ceil(ms), stopsHere = 0; ;) {
    const found = await Promise.all(all.flatMap((keys) => [WHOLE_SHOP, FAR_OFF].map((it) => nextIn(redis, keys, it))));
    const [next] = found.flat().sort((a, b) => a.atMs - b.atMs);
    const waitMs = next ? Math.max(next.atMs - (await shopNowMs(redis, all[0]!)), 0) : Infinity;
    if (leftMs === 0 && waitMs > 0) return;

    const stepMs = Math.min(waitMs, leftMs);
    stopsHere = stepMs > 0 ? 0 : stopsHere + 1;
    if (stopsHere > MOST_STOPS_AT_ONE_TIME) {
      throw new Error(
        `advanceTime gave up after ${MOST_STOPS_AT_ONE_TIME} rounds at one time, since ` +
          `${JSON.stringify(next!.key.replace('\t', ' '))} in ${next!.table} is still due. Does a timer keep setting itself for now?`,
      );
    }
    await Promise.all(all.map(({ clock }) => redis.incrby(clock, stepMs)));
    leftMs -= stepMs;
    await catchUp();
  }
}
