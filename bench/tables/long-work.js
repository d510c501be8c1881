import { COMPARED, figure, labelled, ms, perSecond, row, versus } from './rows.js';

/** Work that goes over much of a shop, and what it does to other callers. */
export const longWork = [
  {
    title: 'Long work, beside 100 buyers',
    columns: ['Work', 'Time', "The buyers' p99", 'Longest Redis call'],
    rows: labelled(
      {
        massExpiry: '200,000 holds fall due together',
        cancelSale: 'Cancelling a sale of 200,000 orders',
        raffle: 'Drawing 1,020,000 entries, and serving about 10,000',
      },
      ({ seconds, p99Ms, slowestCallMs }) => [`${figure(seconds)} s`, ms(p99Ms), ms(slowestCallMs)],
    ),
  },
  {
    title: 'Converting a shop of format 2',
    note: "Each order is a new buyer's, and has one event.",
    columns: ['Orders', 'Time', "The worker's peak memory", "Redis's before / peak / after", 'Longest Redis call'],
    rows: labelled({ smallConversion: '200,000', conversion: '1,000,000' }, (it) => [
      `${figure(it.seconds)} s`,
      `${figure(it.workerMB)} MB`,
      `${[it.redisBeforeMB, it.redisPeakMB, it.redisAfterMB].map((size) => figure(size)).join(' / ')} MB`,
      ms(it.slowestCallMs),
    ]),
  },
  {
    title: 'Hostile requests, beside a well-behaved caller',
    note: 'Each request is within the limits, and is sent over HTTP, through the client and as a plain job. The caller orders over HTTP, one order at a time. Each figure is the worst of the three ways.',
    columns: ['Request', 'Its time', "The caller's longest wait", "The service's peak memory"],
    rows: [
      [
        'hostile',
        ({ cases }) =>
          Object.entries(cases).map(([label, { ownMs, waitMs, peakMB }]) => [
            label,
            ms(ownMs),
            ms(waitMs),
            `${figure(peakMB)} MB`,
          ]),
      ],
    ],
  },
  {
    title: 'Command-line tools and followers, on a shop of 300,000 orders',
    columns: ['Work', 'Orders'],
    rows: labelled(
      {
        'backlog.audit': '`stockade audit`',
        'backlog.exportOrders': '`stockade export orders`',
        'backlog.exportEvents': '`stockade export events`',
        'backlog.prune': '`stockade prune`',
        'backlog.mirror': 'The mirror in PostgreSQL, three rows an event',
        'backlog.webhookBatches': 'A webhook, 100 events a request',
        'backlog.webhook': 'A webhook, one event a request, for the first 30,000',
      },
      (figures) => [perSecond(figures)],
    ),
  },
  {
    title: 'Handlers',
    note: "One process does nothing with each event. The plain worker's jobs have the same data, and are all queued beforehand. The cost is the CPU time of Redis, and of the service or the producer that adds the jobs.",
    columns: COMPARED,
    rows: Object.entries({ handlers: 10, busyHandlers: 200 }).flatMap(([name, concurrency]) => [
      versus(`Concurrency ${concurrency}`, `${name}.handler`, `${name}.plain`, 'a plain BullMQ worker'),
      versus('The same, with 10,000 orders parked', `${name}.parked`, `${name}.handler`, 'none'),
      row(`${name}.handler ${name}.plain`, (...sides) => {
        const [ours, theirs] = sides.map(({ redisUs, addingUs }) => `${figure(redisUs)} + ${figure(addingUs)} µs`);
        const [cost, other] = sides.map(({ redisUs, addingUs }) => redisUs + addingUs);
        return ['Its cost for each event', ours, `a plain job: ${theirs}`, `${figure(cost / other)}×`];
      }),
    ]),
  },
];
