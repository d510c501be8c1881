import { atMost, figure, ms, perSecond, ratio, verdict } from './cells.js';

function steady(label, { rate, medianMs, p99Ms, errors, stalled }, limit) {
  const goal = limit ? [ms(limit), verdict(p99Ms < limit && errors + stalled === 0)] : ['', ''];
  return [label, perSecond({ rate }), ms(medianMs), ms(p99Ms), errors, stalled, ...goal];
}

const READS = {
  resultMs: '`result`',
  saleMs: '`sale`',
  userMs: '`user`',
  ordersMs: '`orders`',
  marketMs: '`market`, 100 listings',
  marketOfItemMs: '`market` of one item, 100 listings',
  eventsMs: '`events`, 100 events',
};

const longWork = (label, { seconds, p99Ms, slowestCallMs }, limit) => [
  ...atMost(label, seconds, 's', limit),
  ms(p99Ms),
  ms(slowestCallMs),
];
const sizes = (label, key) => (small, large) => [label, ms(small[key]), ms(large[key])];
const following = (label, target) => (ours) => [
  label,
  perSecond(ours),
  perSecond({ rate: target }),
  verdict(ours.rate >= target),
];
const classic = (label, { rate, retries, waitMs }) => [label, figure(rate), figure(retries), `${figure(waitMs)} ms`];
const cpu = (label, { redisUs }) => [label, `${figure(redisUs)} µs`, `${figure(1e6 / redisUs)}/s`];

/** Each row names the measurements that it needs, and is left out if one was not made. */
export const tables = [
  {
    title: 'Many callers, and a network',
    columns: ['Round trip', 'Workload', 'Stockade', 'Compared with', 'Ratio', 'Target', ''],
    rows: [
      ['many hot', (ours, one) => ['none', ...ratio('16 clients, peak', ours, one, 'one client', 0.8)]],
      ['plainJobs a', (ours, a) => ['none', ...ratio('Plain jobs, one `add` each', ours, a, '(a)', 1)]],
      ['near a2ms', (ours, a) => ['2 ms', ...ratio('16 clients, peak', ours, a, '(a)', 10)]],
      ['nearReplicas near', (ours, none) => ['2 ms', ...ratio('The same, with two replicas', ours, none, 'none')]],
      ['nearPlainJobs a2ms', (ours, a) => ['2 ms', ...ratio('Plain jobs, one `add` each', ours, a, '(a)', 1.3)]],
      [
        'nearCrowd aCrowd',
        (ours, a) => ['2 ms', ...ratio('200 clients, one order at a time each', ours, a, '(a)', 1.5)],
      ],
      ['far near', (ours, near) => ['20 ms', ...ratio('16 clients, peak', ours, near, 'at 2 ms')]],
    ],
  },
  {
    title: 'Steady loads from 16 clients',
    columns: ['Round trip', 'Orders', 'Median', 'p99', 'Errors', 'Stalled jobs', 'Target for p99', ''],
    rows: [
      ['near1000', (ours) => steady('2 ms', ours, 50)],
      ['near10000', (ours) => steady('2 ms', ours, 100)],
      ['nearReplicas10000', (ours) => steady('2 ms, two replicas', ours)],
      ['far1000', (ours) => steady('20 ms', ours, 300)],
      ['far10000', (ours) => steady('20 ms', ours, 300)],
    ],
  },
  {
    title: 'From 100 a second toward the peak, 16 clients 2 ms away',
    columns: ['Orders', 'Median', 'p99'],
    rows: Array.from({ length: 8 }, (_, step) => [
      'sweep',
      (sweep) => [perSecond({ rate: sweep[`rate${step}`] }), ms(sweep[`medianMs${step}`]), ms(sweep[`p99Ms${step}`])],
    ]),
  },
  {
    title: 'Throughput',
    columns: ['Workload', 'Stockade', 'Compared with', 'Ratio', 'Target', ''],
    rows: [
      ['hot a', (hot, a) => ratio('Hot sale', hot, a, '(a)', 10)],
      ['hot b', (hot, b) => ratio('Hot sale', hot, b, '(b)', 2)],
      ['sellOut hot', (ours, hot) => ratio('Sell-out: 1,000 units, 500,000 buyers', ours, hot, 'hot sale', 1)],
      ['wallet walletA', (ours, a) => ratio('Wallet-paid orders', ours, a, '(a)', 6)],
      ['holdThenConfirm holdThenConfirmA', (ours, a) => ratio('Hold, then confirm', ours, a, '(a)', 6)],
      ['codes codesA', (ours, a) => ratio('Codes', ours, a, '(a)', 6)],
      ['market marketA', (ours, a) => ratio('List, then purchase', ours, a, '(a)', 6)],
      ['watch hot', (ours, hot) => ratio('`watch`', ours, hot, '`script`', 0.7)],
      ['lock hot', (ours, hot) => ratio('`lock`', ours, hot, '`script`', 0.7)],
      ['watch watchPerJob', (ours, each) => ratio('`watch`', ours, each, 'WATCH per job', 50)],
      ['lock lockPerJob', (ours, each) => ratio('`lock`', ours, each, 'a lock per job', 50)],
      ['fourScript hot', (four, one) => ratio('Four workers, `script`', four, one, 'one', 0.85)],
      ['fourWatch watch', (four, one) => ratio('Four workers, `watch`', four, one, 'one', 0.85)],
      ['fourLock lock', (four, one) => ratio('Four workers, `lock`', four, one, 'one', 0.85)],
      ['fourMixed hot', (four, one) => ratio('Four workers, mixed', four, one, 'one, `script`', 0.85)],
      ['removedJobs a', (ours, a) => ratio('Plain jobs with `removeOnComplete`, as in (a)', ours, a, '(a)', 1)],
      ['http a', (ours, a) => ratio('HTTP, one order a request', ours, a, '(a)', 1.5)],
      ['httpBatches a', (ours, a) => ratio('HTTP, batches of 500', ours, a, '(a)', 6)],
      ['importUsers a', (ours, a) => ratio('CSV import of 300,000 users', ours, a, '(a)', 6)],
      ['importCodes a', (ours, a) => ratio('CSV import of 1,000,000 codes', ours, a, '(a)', 6)],
      ...[
        ['orderRate', 'Hot sale on the large state'],
        ['tradeRate', 'List and purchase on the large state'],
      ].map(([rate, label]) => [
        'largeState smallState',
        (large, small) => ratio(label, { rate: large[rate] }, { rate: small[rate] }, 'small state', 0.8),
      ]),
    ],
  },
  {
    title: 'The on-sale and the economy',
    columns: ['Workload', 'Stockade', 'Compared with', 'Ratio', 'Target', ''],
    rows: [
      ...Object.entries({
        quota: 'Orders on a quota',
        seats: 'Orders for the first free seat',
        namedSeats: 'Orders for a named seat',
        vouchers: 'Orders with a single-use voucher',
      }).map(([name, label]) => [`${name} a`, (ours, a) => ratio(label, ours, a, '(a)', 6)]),
      ['offers a', (ours, a) => ratio('Offers that each trade and pay a fee', ours, a, '(a)', 5)],
      ['transactions a', (ours, a) => ratio('Transactions of two transfers', ours, a, '(a)', 5)],
      ['transactions a', ({ rate }, a) => ratio('The same, counting each step', { rate: 2 * rate }, a, '(a)', 5)],
      [
        'failingTransactions transactions',
        (ours, accepted) => ratio('Transactions that fail at their last step', ours, accepted, 'accepted', 0.5),
      ],
      [
        'largeBook',
        (book) =>
          ratio('A book of 1,000,000 offers', { rate: book.largeRate }, { rate: book.smallRate }, '100,000', 0.8),
      ],
    ],
  },
  {
    title: 'Long work, beside 100 buyers in another sale',
    columns: ['Work', 'Time', 'Target, at most', '', "The buyers' p99", 'Longest Redis call'],
    rows: [
      ['raffle', (ours) => longWork('Drawing 1,000,000 entries, and serving 10,000', ours, 60)],
      ['cancelSale', (ours) => longWork('Cancelling a sale of 200,000 orders', ours, 30)],
    ],
  },
  {
    title: 'What should not grow with the shop',
    columns: ['Median time', 'Small', 'Large'],
    rows: [
      ['shortList longList', sizes('Serving the next order, behind 1,000 or 1,000,000 that do not fit', 'p50Ms')],
      ['smallHistory largeHistory', sizes("100 of a user's events, among 100,000 or 1,000,000", 'oldestFirstMs')],
    ],
  },
  {
    title: 'Followers on a backlog',
    columns: ['Follower', 'Events', 'Target', ''],
    rows: [
      ['mirror', following('The mirror in PostgreSQL, three rows an event', 30_000)],
      ['webhooks', following('A webhook, one event a request', 2_000)],
      ['webhookBatches', following('A webhook, 100 events a request', 30_000)],
    ],
  },
  {
    title: 'The console, with 100,000 sales and 2,000,000 orders',
    columns: ['Requests', 'Time'],
    rows: Object.entries({
      slowestViewMs: 'Those of the slowest view, median',
      searchAllSalesMs: 'A filter by state that matches no sale',
      searchAllOrdersMs: "A filter by state that matches none of a sale's 1,000,000 orders",
    }).map(([key, label]) => ['consoleViews', (figures) => [label, ms(figures[key])]]),
  },
  {
    title: 'Latency and memory',
    columns: ['Measure', 'Stockade', 'Target, at most', ''],
    rows: [
      [
        'idle idleA',
        (ours, a) =>
          atMost(
            `One call at a time, median; (a) takes ${figure(a.medianMs)} ms`,
            ours.medianMs,
            'ms',
            1.5 * a.medianMs,
          ),
      ],
      [
        'farIdle',
        ({ medianMs, pingMs }) => atMost('One call at a time, 20 ms away', medianMs / pingMs, 'round trips', 6),
      ],
      ['steady', (ours) => atMost(`Steady arrivals at ${perSecond(ours)}, 3× (a): p99`, ours.p99Ms, 'ms', 50)],
      [
        'massExpiry',
        (ours) => atMost('200,000 holds fall due together: the longest Redis call', ours.slowestCallMs, 'ms', 50),
      ],
      ['massExpiry', (ours) => ['The same: until the last has expired', `${figure(ours.seconds)} s`, '', '']],
      [
        'massExpiry',
        (ours) => [
          `The same: p99 of the ${figure(ours.orders)} orders answered meanwhile`,
          `${figure(ours.p99Ms)} ms`,
          '',
          '',
        ],
      ],
      [
        'largeBook',
        (ours) => atMost('A book of 1,000,000 offers: the longest Redis call', ours.slowestCallMs, 'ms', 50),
      ],
      [
        'largeHistory',
        (ours) =>
          atMost('Erasing 100 users among 1,000,000 orders: the longest Redis call', ours.slowestCallMs, 'ms', 50),
      ],
      ['hot', ({ bytes }) => atMost('Redis memory per accepted order', bytes, 'bytes', 500)],
      ['sellOut', ({ bytes }) => atMost('Redis memory per kept rejection', bytes, 'bytes', 150)],
      ['importCodes', ({ peakMB }) => atMost('Peak memory of importing 1,000,000 codes', peakMB, 'MB', 300)],
    ],
  },
  {
    title: 'Redis CPU time',
    columns: ['Workload', 'Per command', "Bound on one shop's rate"],
    rows: Object.entries({
      hot: 'Hot sale',
      sellOut: 'Sell-out',
      wallet: 'Wallet-paid orders',
      holdThenConfirm: 'Hold, then confirm',
      market: 'List, then purchase',
      offers: 'Offers that trade',
      transactions: 'Transactions of two transfers',
      plainJobs: 'Plain one-command jobs',
      a: 'Baseline (a)',
      b: 'Baseline (b)',
    }).map(([name, label]) => [name, (figures) => cpu(label, figures)]),
  },
  {
    title: 'Five listers and five buyers',
    columns: ['Technique', 'Purchases/s', 'Retries/s', 'Mean wait for a purchase'],
    rows: Object.entries({
      classicScript: 'Stockade, `script`',
      classicWatch: 'Stockade, `watch`',
      classicLock: 'Stockade, `lock`',
      classicWatchPerJob: 'WATCH per command',
      classicLockPerJob: 'A lock per command',
    }).map(([name, label]) => [name, (figures) => classic(label, figures)]),
  },
  {
    title: 'Reads',
    columns: ['Median time', 'Small state', 'Large state'],
    rows: Object.entries(READS).map(([key, label]) => [
      'smallState largeState',
      (...states) => [label, ...states.map((state) => `${figure(state[key])} ms`)],
    ]),
  },
  {
    title: 'Commands that walk a shop of 300,000 orders',
    columns: ['Command', 'Orders/s'],
    rows: Object.entries({
      auditRate: 'audit',
      exportOrdersRate: 'export orders',
      exportEventsRate: 'export events',
      pruneRate: 'prune',
    }).map(([key, command]) => ['walkShop', (figures) => [`\`stockade ${command}\``, figure(figures[key])]]),
  },
];
