/** What is measured, by name. Sizes are chosen so that each run takes a few seconds. */

const jobs = (technique) => ({ contender: 'jobPerCommand', technique });
const product = (key, values, rest = [{}]) =>
  values.flatMap((value) => rest.map((more) => ({ [key]: value, ...more })));

/** Each baseline is tried with each of these settings on the hot sale, and keeps its best. */
export const candidates = {
  a: [
    ...product('concurrency', [64, 256, 1_024], product('inFlight', [1_000, 4_000])),
    ...product('concurrency', [256, 1_024], [{ inFlight: 4_000, autoPipelining: true }]),
  ].map((settings) => ({ ...jobs('script'), ...settings })),
  b: product('inFlight', [250, 1_000, 4_000]).map((settings) => ({ contender: 'noQueue', ...settings })),
  watchPerJob: product('concurrency', [1, 2, 8]).map((settings) => ({
    ...jobs('watch'),
    inFlight: 500,
    ...settings,
  })),
  lockPerJob: product('concurrency', [1, 2, 8]).map((settings) => ({
    ...jobs('lock'),
    inFlight: 500,
    ...settings,
  })),
};

export const trialTasks = { a: 20_000, b: 60_000, watchPerJob: 2_000, lockPerJob: 2_000 };

const hot = { workload: 'hot', tasks: 250_000 };
const four = (strategy) => [strategy, strategy, strategy, strategy];
const FEATURES = { wallet: 1, holdThenConfirm: 2, codes: 1, market: 2 };

/**
 * `best` names a baseline whose best settings apply. `once` marks a measurement that is too long to repeat,
 * and that takes its own medians. A function gets the medians so far.
 */
export const plan = {
  hot,
  a: { ...hot, best: 'a', tasks: 30_000 },
  b: { ...hot, best: 'b', tasks: 100_000 },
  sellOut: { workload: 'sellOut', tasks: 500_000 },
  ...Object.fromEntries(
    Object.entries(FEATURES).flatMap(([workload, commands]) => [
      [workload, { workload, tasks: 120_000 / commands }],
      [`${workload}A`, { workload, best: 'a', tasks: 16_000 / commands }],
    ]),
  ),
  watch: { ...hot, strategies: ['watch'] },
  lock: { ...hot, strategies: ['lock'] },
  watchPerJob: { ...hot, best: 'watchPerJob', tasks: 4_000 },
  lockPerJob: { ...hot, best: 'lockPerJob', tasks: 4_000 },
  fourScript: { ...hot, strategies: four('script') },
  fourWatch: { ...hot, strategies: four('watch') },
  fourLock: { ...hot, strategies: four('lock') },
  fourMixed: { ...hot, strategies: ['script', 'watch', 'lock', 'script'] },
  plainJobs: { ...hot, via: 'jobs', tasks: 30_000 },
  removedJobs: { ...hot, via: 'removedJobs', tasks: 30_000 },
  http: { ...hot, via: 'http', tasks: 40_000, inFlight: 256 },
  httpBatches: { ...hot, via: 'httpBatches', tasks: 150_000 },
  importUsers: { experiment: 'importUsers', rows: 300_000 },
  importCodes: { experiment: 'importCodes', rows: 1_000_000 },
  idle: { experiment: 'idle' },
  idleA: { experiment: 'idle', ...jobs('script'), concurrency: 1, autoPipelining: false },
  steady: (medians) => ({ experiment: 'steady', rate: 3 * medians.a.rate }),
  massExpiry: { experiment: 'massExpiry', holds: 200_000 },
  classicScript: { experiment: 'classicMarket' },
  classicWatch: { experiment: 'classicMarket', strategies: ['watch'] },
  classicLock: { experiment: 'classicMarket', strategies: ['lock'] },
  classicWatchPerJob: { experiment: 'classicMarket', ...jobs('watch'), concurrency: 10 },
  classicLockPerJob: { experiment: 'classicMarket', ...jobs('lock'), concurrency: 10 },
  smallState: { experiment: 'onState', orders: 200_000, listings: 100_000, tasks: 160_000, once: true },
  largeState: { experiment: 'onState', orders: 2_000_000, listings: 1_000_000, tasks: 160_000, once: true },
  walkShop: { experiment: 'walkShop', rows: 300_000, once: true },
};
