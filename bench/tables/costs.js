import { figure, labelled, ms, perSecond, row } from './rows.js';

/** What orders, the archive and shops cost in memory and time. */
export const costs = [
  {
    title: 'Memory, and an idle shop',
    columns: ['What', 'Cost'],
    rows: [
      ...labelled(
        {
          'backlog.orderBytes': 'An order of the hot sale, in Redis',
          'carts.bytes': 'A cart, with its metadata',
          'sellOut.bytes': 'A kept rejection',
          'backlog.prunedIdBytes': 'A pruned id',
          'backlog.leftBytes': "All that stays of a pruned order, with its buyer's count toward the limit",
        },
        (bytes) => [`${figure(bytes)} bytes`],
      ),
      row('importCodes', ({ peakMB }) => [
        'The process that imports 1,000,000 codes, at its peak',
        `${figure(peakMB)} MB`,
      ]),
      row('idleShop', ({ rate }) => ['An idle shop', `${figure(rate)} Redis commands a second`]),
    ],
  },
  {
    title: 'The archive',
    note: 'Rows move a second after they have settled.',
    columns: ['What', 'Figure'],
    rows: [
      row('archivedCheckout checkout', (ours, without) => [
        'The checkout at full speed, while it is being archived',
        `${perSecond(ours)}, which is ${figure((100 * ours.rate) / without.rate, 2)}% of its rate without`,
      ]),
      row('archivedCheckout', ({ movedRate }) => [
        'The orders and results that move meanwhile',
        perSecond({ rate: movedRate }),
      ]),
      [
        'steadyArchiving',
        ({ aloneRate, steady }) => [
          ['Those that move once the shop is quiet', perSecond({ rate: aloneRate })],
          [
            `The checkout at ${perSecond(steady)} for two minutes: the most orders in Redis, in each quarter`,
            `${steady.quarters.map((it) => figure(it, 2)).join(' / ')} seconds' worth`,
          ],
          ['Both commands of such a checkout: median / p99', `${ms(steady.medianMs)} / ${ms(steady.p99Ms)}`],
        ],
      ],
    ],
  },
  {
    title: 'Years of orders',
    note: 'All of them are archived, and have 100,000 users. Times are the median / p99 of a client that has only Redis.',
    columns: ['Orders', 'All of Redis, for each', 'PostgreSQL, for each', 'Reading one', 'Refunding one'],
    rows: Object.entries({ years: 'of one unit', checkoutYears: 'checkouts' }).map(([name, kind]) => [
      name,
      ({ sizes }) =>
        sizes.map(({ orders, bytes, postgresBytes, read, refund }) => [
          `${figure(orders)} ${kind}`,
          ...[bytes, postgresBytes].map((it) => `${figure(it)} bytes`),
          ...[read, refund].map(({ medianMs, p99Ms }) => `${ms(medianMs)} / ${ms(p99Ms)}`),
        ]),
    ]),
  },
  {
    title: '1,000 shops in one service',
    columns: ['What', 'Figure'],
    rows: [
      [
        'idleShops',
        (it) => [
          ["Idle: the service's memory", `${figure(it.idleMB)} MB`],
          ['Idle: its connections to Redis', figure(it.idleConnections)],
          ['Idle: Redis commands a second', figure(it.rate)],
          ['Idle: the size of `/metrics`', `${figure(it.metricsBytes / 1000)} KB`],
          ...Object.entries({ client: 'through the client', http: 'over HTTP', jobs: 'as a plain job' }).map(
            ([way, how]) => [
              `The first command to an idle shop, ${how}: median / worst`,
              `${ms(it.firstCommand[way].medianMs)} / ${ms(it.firstCommand[way].worstMs)}`,
            ],
          ),
          ['Starting, until it listens', `${figure(it.startMs / 1000)} s`],
          ['A command to every shop at once, until the last is answered', `${figure(it.burstMs / 1000)} s`],
          ["That burst's peak", `${figure(it.peakMB)} MB and ${figure(it.peakConnections)} connections`],
        ],
      ],
    ],
  },
  {
    title: 'Shops that share workers',
    columns: ['What', 'Figure'],
    rows: [
      [
        'spreading',
        ({ shops, slowestRate, fastestRate, taken, shareMs }) => [
          [
            `${shops} busy shops on one worker: the slowest / the fastest`,
            [slowestRate, fastestRate].map((rate) => perSecond({ rate })).join(' / '),
          ],
          ['A second worker starts: the shops that it takes', `${taken}, within ${figure(shareMs / 1000)} s`],
        ],
      ],
      [
        'quietShop',
        ({ alone, beside, busyAloneRate, busyRate }) => [
          ['A quiet shop alone: median / p99', `${ms(alone.medianMs)} / ${ms(alone.p99Ms)}`],
          ["Beside a busy shop's hot sale, on one worker", `${ms(beside.medianMs)} / ${ms(beside.p99Ms)}`],
          [
            'The busy shop, alone / beside it',
            [busyAloneRate, busyRate].map((rate) => perSecond({ rate })).join(' / '),
          ],
        ],
      ],
    ],
  },
  {
    title: 'Redis CPU time',
    columns: ['Workload', 'Per command', "Bound on one shop's rate"],
    rows: labelled(
      {
        checkout: 'The checkout',
        hot: 'Hot sale',
        sellOut: 'Sell-out',
        carts: 'Carts',
        nearMix: 'The mix',
        market: 'List, then purchase',
        offers: 'Offers that trade',
        transactions: 'Transactions of two transfers',
        plainJobs: 'Plain one-command jobs',
        checkoutA: '(a) on the checkout',
        checkoutB: '(b) on the checkout',
        a: '(a) on the hot sale',
        b: '(b) on the hot sale',
        leanB: 'Lean (b)',
      },
      ({ redisUs }) => [`${figure(redisUs)} µs`, perSecond({ rate: 1e6 / redisUs })],
    ),
  },
];
