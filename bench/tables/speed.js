import { COMPARED, labelled, ms, perSecond, versus } from './rows.js';

const versusHotSale = ([name, label]) => versus(label, name, 'a', "(a)'s hot sale");

const loads = (needs, label) => [
  needs,
  (...runs) =>
    runs
      .flatMap((run) => run.loads)
      .sort((x, y) => x.rate - y.rate)
      .map((load) => [label, perSecond(load), ms(load.medianMs), ms(load.p99Ms), load.errors, load.stalled]),
];

/** Rates and latencies of each workload and way in. */
export const speed = [
  {
    title: 'Throughput',
    note: 'Commands a second. Each is the median of three runs.',
    columns: COMPARED,
    rows: [
      versus('The checkout, one client', 'checkout', 'checkoutA'),
      versus('The checkout, one client', 'checkout', 'checkoutB', '(b)'),
      versus('The checkout, one client', 'checkout', 'checkoutC', '(c)'),
      versus('The checkout, 16 clients 2 ms away', 'nearCheckout', 'checkoutA2ms'),
      versus('The checkout as single HTTP requests', 'httpCheckout', 'httpCheckoutA', '(a) behind the same server'),
      versus('The checkout as plain jobs, added in bulk as for (a)', 'jobsCheckout', 'checkoutA'),
      versus('The checkout as plain jobs, one `add` each', 'loneJobsCheckout', 'checkoutA'),
      versus('The checkout, four workers', 'fourCheckout', 'checkout', 'one'),
      versus(
        'The checkout, ten times more users than the cache holds',
        'smallCacheCheckout',
        'checkout',
        'default cache',
      ),
      versus('Amending its carts', 'amending', 'checkout', 'the checkout'),
      versus('Fulfilling its orders', 'fulfilling', 'checkout', 'the checkout'),
      versus('Hot sale, one client', 'hot'),
      versus('Hot sale, one client', 'hot', 'b', '(b)'),
      versus('Hot sale, one client', 'hot', 'leanB', 'lean (b)'),
      versus('Hot sale, 16 clients 2 ms away', 'near', 'a2ms'),
      versus('The mix, 16 clients 2 ms away', 'nearMix', 'a2ms', "(a)'s hot sale"),
      versus('List, then purchase', 'market', 'marketA'),
      ...Object.entries({
        offers: 'Offers that each trade and pay a fee',
        transactions: 'Transactions of two transfers, each counted as one',
        carts: 'Carts',
      }).map(versusHotSale),
    ],
  },
  {
    title: 'Plug-ins',
    note: 'With the example wheel, from one client. Each is the median of three runs.',
    columns: COMPARED,
    rows: [
      versus('`wheel.spin`', 'spins', 'stepsOfSpins', 'a transaction of its steps'),
      versus('The checkout, with the wheel loaded', 'wheelCheckout', 'checkout', 'without'),
    ],
  },
  {
    title: 'Latency under a steady load',
    note: "Times are of one command. The checkout's are the median of three runs.",
    columns: ['Workload', 'Commands', 'Median', 'p99', 'Errors', 'Stalled jobs'],
    rows: [
      loads('steadyCheckout', 'The checkout, 16 clients 2 ms away'),
      loads('steady', 'Hot sale, one client'),
      loads('nearSteady sweep', 'Hot sale, 16 clients 2 ms away'),
      loads('farSteady', 'Hot sale, 16 clients 20 ms away'),
    ],
  },
  {
    title: 'Latency of one order at a time',
    columns: ['Caller', 'Median', 'p99', 'A `PING`'],
    rows: labelled(
      { oneAtATime: 'The client', oneAtATimeA: 'Baseline (a)', farOneAtATime: 'The client, 20 ms away' },
      ({ medianMs, p99Ms, pingMs }) => [medianMs, p99Ms, pingMs].map(ms),
    ),
  },
  {
    title: 'Ways in',
    note: 'On the hot sale, but for the imports.',
    columns: COMPARED,
    rows: [
      versus('16 clients', 'many', 'hot', 'one'),
      versus('16 clients 2 ms away, with two replicas', 'nearReplicas', 'near', 'none'),
      versus('200 clients 2 ms away, one order at a time each', 'nearCrowd', 'aCrowd'),
      versus('HTTP, batches of 500', 'httpBatches'),
      versus('HTTP, one order a request', 'http'),
      versus('Plain jobs, one `add` each', 'plainJobs'),
      versus('Plain jobs, 2 ms away', 'nearPlainJobs', 'a2ms'),
      versus('CSV import of 300,000 users', 'importUsers'),
      versus('CSV import of 1,000,000 codes', 'importCodes'),
    ],
  },
  {
    title: 'Features',
    note: 'From one client. Where (a) lacks the feature, its hot sale stands in.',
    columns: COMPARED,
    rows: [
      versus('Sell-out: 1,000 units, 500,000 buyers', 'sellOut', 'hot', 'hot sale'),
      versus('Wallet-paid orders', 'wallet', 'walletA'),
      versus('Hold, then confirm', 'holdThenConfirm', 'holdThenConfirmA'),
      versus('Codes', 'codes', 'codesA'),
      ...Object.entries({
        quota: 'Orders on a quota',
        seats: 'Orders for the first free seat',
        namedSeats: 'Orders for a named seat',
        vouchers: 'Orders with a single-use voucher',
        failingTransactions: 'Transactions of two transfers that fail at the last step',
      }).map(versusHotSale),
    ],
  },
];
