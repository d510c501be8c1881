/** What is measured, by name. Sizes are chosen so that each run takes a few seconds. */

const jobs = (technique) => ({ contender: 'jobPerCommand', technique });
const product = (key, values, rest = [{}]) =>
  values.flatMap((value) => rest.map((more) => ({ [key]: value, ...more })));

const many = { clients: 16 };
const near = { ...many, delayMs: 2 };
const far = { ...many, delayMs: 20 };
const crowd = { clients: 200, inFlight: 200, delayMs: 2 };

/** Each baseline is tried with each of these settings on the hot sale, and keeps its best. */
export const candidates = {
  a: [
    ...product('concurrency', [64, 256, 1_024], product('inFlight', [1_000, 4_000])),
    ...product('concurrency', [256, 1_024], [{ inFlight: 4_000, autoPipelining: true }]),
  ].map((settings) => ({ ...jobs('script'), ...settings })),
  a2ms: [
    ...product('concurrency', [64, 128, 256, 512]),
    ...product('concurrency', [128, 256, 1_024], [{ autoPipelining: true }]),
  ].map((settings) => ({ ...jobs('script'), delayMs: 2, inFlight: 4_000, ...settings })),
  aCrowd: product('concurrency', [48, 64, 96, 128], product('autoPipelining', [false, true])).map((settings) => ({
    ...jobs('script'),
    ...crowd,
    ...settings,
  })),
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

export const trialTasks = { a: 20_000, a2ms: 12_000, aCrowd: 5_000, b: 60_000, watchPerJob: 2_000, lockPerJob: 2_000 };

const hot = { workload: 'hot', tasks: 250_000 };
const four = (strategy) => [strategy, strategy, strategy, strategy];
const plain = { ...hot, via: 'jobs', inBulk: false, tasks: 50_000 };
const steady = (network, rate) => ({ experiment: 'steady', ...network, rate });
const ON_SALE = ['quota', 'seats', 'namedSeats', 'vouchers'];
const once = (experiment, settings) => ({ experiment, ...settings, once: true });
const FEATURES = { wallet: 1, holdThenConfirm: 2, codes: 1, market: 2 };

/**
 * `best` names a baseline whose best settings apply. `once` marks a measurement that is too long to repeat.
 * A function gets the medians so far.
 */
export const plan = {
  hot,
  a: { ...hot, best: 'a', tasks: 30_000 },
  b: { ...hot, best: 'b', tasks: 100_000 },
  many: { ...hot, ...many },
  near: { ...hot, ...near },
  a2ms: { ...hot, best: 'a2ms', tasks: 20_000 },
  nearReplicas: { ...hot, ...near, replicas: 2, tasks: 150_000 },
  nearPlainJobs: { ...plain, delayMs: 2 },
  nearCrowd: { ...hot, ...crowd, tasks: 15_000 },
  aCrowd: { ...hot, best: 'aCrowd', tasks: 15_000 },
  far: { ...hot, ...far, tasks: 120_000 },
  near1000: steady(near, 1_000),
  near10000: steady(near, 10_000),
  nearReplicas10000: steady({ ...near, replicas: 2 }, 10_000),
  far1000: steady(far, 1_000),
  far10000: steady(far, 10_000),
  farIdle: { experiment: 'idle', delayMs: 20, calls: 25 },
  sweep: ({ near: { rate: peak } }) => ({
    experiment: 'sweep',
    ...near,
    rates: [100, 300, 1_000, 3_000, 10_000, ...[0.4, 0.6, 0.8].map((share) => Math.round(share * peak))],
  }),
  sellOut: { workload: 'sellOut', tasks: 500_000 },
  ...Object.fromEntries(
    Object.entries(FEATURES).flatMap(([workload, commands]) => [
      [workload, { workload, tasks: 120_000 / commands }],
      [`${workload}A`, { workload, best: 'a', tasks: 16_000 / commands }],
    ]),
  ),
  ...Object.fromEntries(ON_SALE.map((workload) => [workload, { workload, tasks: 120_000 }])),
  offers: { workload: 'offers', tasks: 50_000 },
  transactions: { workload: 'transactions', tasks: 50_000 },
  failingTransactions: { workload: 'failingTransactions', tasks: 50_000 },
  watch: { ...hot, strategies: ['watch'] },
  lock: { ...hot, strategies: ['lock'] },
  watchPerJob: { ...hot, best: 'watchPerJob', tasks: 4_000 },
  lockPerJob: { ...hot, best: 'lockPerJob', tasks: 4_000 },
  fourScript: { ...hot, strategies: four('script') },
  fourWatch: { ...hot, strategies: four('watch') },
  fourLock: { ...hot, strategies: four('lock') },
  fourMixed: { ...hot, strategies: ['script', 'watch', 'lock', 'script'] },
  plainJobs: plain,
  removedJobs: { ...plain, jobOptions: { removeOnComplete: true }, tasks: 30_000 },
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
  smallState: once('onState', { orders: 200_000, listings: 100_000, tasks: 160_000 }),
  largeState: once('onState', { orders: 2_000_000, listings: 1_000_000, tasks: 160_000 }),
  walkShop: once('walkShop', { rows: 300_000 }),
  largeBook: once('largeBook', { small: 100_000, large: 1_000_000, tasks: 40_000 }),
  raffle: once('raffle', { entries: 1_000_000 }),
  cancelSale: once('cancelSale', { orders: 200_000 }),
  shortList: once('serveNext', { ahead: 1_000 }),
  longList: once('serveNext', { ahead: 1_000_000 }),
  smallHistory: once('history', { orders: 100_000 }),
  largeHistory: once('history', { orders: 1_000_000 }),
  mirror: once('mirrorBacklog', { events: 300_000 }),
  webhooks: once('webhookBacklog', { events: 50_000 }),
  webhookBatches: once('webhookBacklog', { events: 300_000, batch: 100 }),
  consoleViews: once('consoleViews', { sales: 100_000, orders: 2_000_000 }),
};

/** The measurement whose medians another is planned from. */
export const needs = { steady: 'a', sweep: 'near' };
