/** What is measured, by name, the most important first. */
import { WITH_WHEEL } from './commands.js';

const jobs = (technique) => ({ contender: 'jobPerCommand', technique });
const each = (common, variants) => variants.map((variant) => ({ ...common, ...variant }));
const concurrencies = (...values) => values.map((concurrency) => ({ concurrency }));

const onCheckout = (common, variants) => each({ ...common, workload: 'checkout' }, variants);

const many = { clients: 16 };
const near = { ...many, delayMs: 2 };
const far = { ...many, delayMs: 20 };
const overHttp = { via: 'http', inFlight: 256 };
const crowd = { clients: 200, inFlight: 200, delayMs: 2 };

/**
 * Each baseline is tried with each of these settings, on the hot sale unless they name a workload, and keeps its best.
 * The first won a wider search on two cores, and the others are its neighbours.
 */
export const baselines = {
  checkoutA: {
    label: '(a) on the checkout',
    candidates: onCheckout({ ...jobs('script'), inFlight: 4_000 }, concurrencies(1_024, 256)),
  },
  checkoutA2ms: {
    label: '(a) on the checkout at 2 ms',
    candidates: onCheckout({ ...jobs('script'), inFlight: 4_000, delayMs: 2 }, concurrencies(128, 256)),
  },
  httpCheckoutA: {
    label: '(a) behind HTTP',
    candidates: onCheckout({ ...jobs('script'), ...overHttp }, [
      { concurrency: 32, oneProcess: true },
      { concurrency: 64, oneProcess: true },
      { concurrency: 64, autoPipelining: true },
    ]),
  },
  checkoutB: {
    label: '(b) on the checkout',
    candidates: onCheckout({ contender: 'noQueue' }, [{ inFlight: 1_000 }, { inFlight: 250 }]),
  },
  checkoutC: {
    label: '(c) on the checkout',
    candidates: onCheckout({ contender: 'storedFunction' }, [
      { connections: 16, inFlight: 16 },
      { connections: 8, inFlight: 32, pipeline: true },
    ]),
  },
  a: {
    label: '(a)',
    candidates: each({ ...jobs('script'), inFlight: 4_000 }, [
      ...concurrencies(1_024, 256),
      { concurrency: 1_024, autoPipelining: true },
    ]),
  },
  a2ms: {
    label: '(a) at 2 ms',
    candidates: each({ ...jobs('script'), inFlight: 4_000, delayMs: 2 }, [
      ...concurrencies(128, 256),
      { concurrency: 256, autoPipelining: true },
    ]),
  },
  aCrowd: { label: '(a) with 200 clients', candidates: each({ ...jobs('script'), ...crowd }, concurrencies(64, 96)) },
  b: {
    label: '(b)',
    candidates: each({ contender: 'noQueue' }, [{ inFlight: 1_000 }, { inFlight: 250 }, { inFlight: 4_000 }]),
  },
  leanB: { label: 'lean (b)', candidates: each({ contender: 'lean' }, [{ inFlight: 1_000 }, { inFlight: 250 }]) },
  watchPerJob: { label: 'WATCH per job', candidates: each({ ...jobs('watch'), inFlight: 500 }, concurrencies(2, 1)) },
  lockPerJob: { label: 'a lock per job', candidates: each({ ...jobs('lock'), inFlight: 500 }, concurrencies(2, 1)) },
};

export const trial = { workload: 'hot', seconds: 1.5 };

/** `tasks` bounds a workload whose set-up grows with it. */
const timed = (workload, tasks) => ({ workload, seconds: 2.5, tasks });
/** A baseline gets longer, since it takes longer to fill its queue and to warm up. */
const baseline = (best, workload = 'hot', tasks) => ({ best, workload, seconds: 3.5, tasks });
const hot = timed('hot');
/** Its workers are new, so it gets as long as a baseline. */
const checkout = { workload: 'checkout', seconds: 3.5 };
const archiving = { experiment: 'archiving', archiveAfterMs: 1_000, seconds: 5 };
/** Its audit would take longer than filling it. */
const years = {
  experiment: 'years',
  archiveAfterMs: 1_000,
  sizes: [500_000, 5_000_000],
  audits: false,
  limitMinutes: 25,
};
const plain = { ...hot, via: 'jobs', inBulk: false };
const four = (strategy, settings = hot) => ({ ...settings, strategies: [strategy, strategy, strategy, strategy] });
const steady = (network, rates, seconds) => ({ experiment: 'steady', ...network, rates, seconds });
const classic = (settings) => ({ experiment: 'classicMarket', seconds: 2, ...settings });

/** These are run three times, in turns. `best` names a baseline whose best settings apply. */
export const headline = {
  checkout,
  wheelCheckout: { ...checkout, env: WITH_WHEEL },
  archivedCheckout: archiving,
  checkoutA: baseline('checkoutA', 'checkout'),
  checkoutB: baseline('checkoutB', 'checkout'),
  checkoutC: baseline('checkoutC', 'checkout'),
  nearCheckout: { ...checkout, ...near },
  checkoutA2ms: baseline('checkoutA2ms', 'checkout'),
  steadyCheckout: { ...steady(near, [10_000]), workload: 'checkout' },
  httpCheckout: { ...checkout, ...overHttp },
  httpCheckoutA: baseline('httpCheckoutA', 'checkout'),
  jobsCheckout: { ...checkout, via: 'jobs' },
  loneJobsCheckout: { ...checkout, via: 'jobs', inBulk: false },
  fourCheckout: four('script', checkout),
  // A user's row counts as 400 bytes or more, so this holds at most a tenth of them.
  smallCacheCheckout: { ...checkout, env: { STOCKADE_CACHE_MB: '4' } },
  amending: { ...checkout, workload: 'amending', tasks: 100_000 },
  fulfilling: { ...checkout, workload: 'fulfilling', tasks: 100_000 },
  hot,
  a: baseline('a'),
  b: baseline('b'),
  leanB: baseline('leanB'),
  near: { ...hot, ...near },
  a2ms: baseline('a2ms'),
  // It runs far more code, which takes longer to warm up.
  nearMix: { ...timed('mix', 200_000), ...near, seconds: 5 },
  market: timed('market', 50_000),
  marketA: baseline('a', 'market', 15_000),
  offers: timed('offers', 50_000),
  transactions: timed('transactions'),
  spins: { ...timed('spins', 200_000), env: WITH_WHEEL },
  stepsOfSpins: timed('stepsOfSpins', 200_000),
  carts: timed('carts', 100_000),
};

/** These are run once. A function gets the headline's figures. */
export const others = {
  idleShop: { experiment: 'idleShop' },
  idleShops: { experiment: 'idleShops', shops: 1_000, limitMinutes: 4 },
  spreading: { experiment: 'spreading', shops: 4 },
  quietShop: { experiment: 'quietShop' },
  steadyArchiving: ({ checkout }) => ({
    ...archiving,
    rate: Math.round(checkout.rate / 2),
    steadySeconds: 120,
    limitMinutes: 6,
  }),
  years,
  checkoutYears: { ...years, isCheckout: true, sizes: [5_000_000] },
  backlog: { experiment: 'backlog', orders: 300_000, limitMinutes: 4 },
  handlers: { experiment: 'handlers', events: 20_000, parked: 10_000, concurrency: 10 },
  busyHandlers: { experiment: 'handlers', events: 30_000, parked: 10_000, concurrency: 200 },
  sellOut: { workload: 'sellOut', tasks: 500_000 },
  many: { ...hot, ...many },
  plainJobs: plain,
  http: { ...hot, ...overHttp },
  httpBatches: { ...hot, via: 'httpBatches' },
  nearPlainJobs: { ...plain, delayMs: 2 },
  nearCrowd: { ...hot, ...crowd, seconds: 3.5 },
  aCrowd: baseline('aCrowd'),
  nearReplicas: { ...hot, ...near, replicas: 2 },
  wallet: timed('wallet', 100_000),
  walletA: baseline('a', 'wallet', 25_000),
  holdThenConfirm: timed('holdThenConfirm'),
  holdThenConfirmA: baseline('a', 'holdThenConfirm'),
  codes: timed('codes', 120_000),
  codesA: baseline('a', 'codes', 25_000),
  quota: timed('quota'),
  seats: timed('seats', 120_000),
  namedSeats: timed('namedSeats', 120_000),
  vouchers: timed('vouchers', 120_000),
  failingTransactions: timed('failingTransactions'),

  oneAtATime: { experiment: 'oneAtATime' },
  oneAtATimeA: { experiment: 'oneAtATime', ...jobs('script'), concurrency: 1 },
  farOneAtATime: { experiment: 'oneAtATime', delayMs: 20, calls: 21 },
  steady: ({ a }) => steady({}, [Math.round(3 * a.rate)]),
  nearSteady: steady(near, [1_000, 10_000]),
  farSteady: steady(far, [1_000, 10_000]),
  sweep: ({ near: { rate: peak } }) =>
    steady(near, [100, 300, 3_000, ...[0.4, 0.6, 0.8].map((share) => Math.round(share * peak))], 2),

  smallShop: {
    experiment: 'filledShop',
    orders: 200_000,
    listings: 100_000,
    sales: 10_000,
    erase: true,
    env: WITH_WHEEL,
    limitMinutes: 5,
  },
  largeShop: {
    experiment: 'filledShop',
    orders: 2_000_000,
    listings: 1_000_000,
    sales: 100_000,
    env: WITH_WHEEL,
    limitMinutes: 12,
  },

  watch: { ...hot, strategies: ['watch'] },
  lock: { ...hot, strategies: ['lock'] },
  watchPerJob: baseline('watchPerJob'),
  lockPerJob: baseline('lockPerJob'),
  fourScript: four('script'),
  fourWatch: four('watch'),
  fourLock: four('lock'),
  fourMixed: { ...hot, strategies: ['script', 'watch', 'lock', 'script'] },

  importUsers: { experiment: 'importUsers', rows: 300_000 },
  importCodes: { experiment: 'importCodes', rows: 1_000_000 },
  massExpiry: { experiment: 'massExpiry', holds: 200_000 },
  cancelSale: { experiment: 'cancelSale', orders: 200_000 },
  raffle: { experiment: 'raffle', entries: 1_020_000, limitMinutes: 4 },
  together: { experiment: 'together', small: 10_000, large: 100_000 },
  smallConversion: { experiment: 'conversion', orders: 200_000 },
  conversion: { experiment: 'conversion', orders: 1_000_000, limitMinutes: 8 },
  hostile: { experiment: 'hostile', limitMinutes: 10 },
  largeBook: { experiment: 'largeBook', small: 100_000, large: 1_000_000, tasks: 30_000, limitMinutes: 5 },

  classicScript: classic(),
  classicWatch: classic({ strategies: ['watch'] }),
  classicLock: classic({ strategies: ['lock'] }),
  classicWatchPerJob: classic({ ...jobs('watch'), concurrency: 10 }),
  classicLockPerJob: classic({ ...jobs('lock'), concurrency: 10 }),
};

export const plan = { ...headline, ...others };

/** The measurement whose figures another is planned from. */
export const needs = { steadyArchiving: 'checkout', steady: 'a', sweep: 'near' };
