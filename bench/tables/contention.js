import { COMPARED, figure, labelled, ms, versus } from './rows.js';

/** The strategies, beside each other and beside a transaction for each command. */
export const contention = [
  {
    title: 'Strategies and workers',
    note: 'On the hot sale.',
    columns: COMPARED,
    rows: [
      versus('`watch`', 'watch', 'hot', '`script`'),
      versus('`lock`', 'lock', 'hot', '`script`'),
      versus('`watch`', 'watch', 'watchPerJob', 'WATCH per job'),
      versus('`lock`', 'lock', 'lockPerJob', 'a lock per job'),
      versus('Four workers, `script`', 'fourScript', 'hot', 'one'),
      versus('Four workers, `watch`', 'fourWatch', 'watch', 'one'),
      versus('Four workers, `lock`', 'fourLock', 'lock', 'one'),
      versus('Four workers, mixed', 'fourMixed', 'hot', 'one, `script`'),
    ],
  },
  {
    title: 'Five listers and five buyers',
    note: 'The classic market experiment: each sends one command at a time through the queue, to one worker. It shows what contention costs each technique.',
    columns: ['Technique', 'Purchases/s', 'Retries/s', 'Mean wait for a purchase'],
    rows: labelled(
      {
        classicScript: 'Stockade, `script`',
        classicWatch: 'Stockade, `watch`',
        classicLock: 'Stockade, `lock`',
        classicWatchPerJob: 'WATCH per command',
        classicLockPerJob: 'A lock per command',
      },
      ({ rate, retries, waitMs }) => [figure(rate), figure(retries), ms(waitMs)],
    ),
  },
];
