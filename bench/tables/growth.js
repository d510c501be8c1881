import { commandTypes } from '../../dist/contract/commands.js';
import { figure, labelled, ms, perSecond, row } from './rows.js';

const inBoth = (part) => `smallShop.${part} largeShop.${part}`;
const both = (small, large, pick) => [small, large].map((figures) => figure(pick(figures), 2)).join(' / ');
const byWay = (ways, key, [small, large, nearSmall, nearLarge]) => [
  ...ways.map((via) => both(small, large, (figures) => figures[via][key])),
  ...ways.map((via) => both(nearSmall, nearLarge, (figures) => figures[via][key])),
];

/** A small shop beside a large one. */
export const growth = [
  {
    title: 'As a shop grows',
    note: 'These two shops have the example wheel loaded, for its rows to be read.',
    columns: ['Measure', 'Small', 'Large'],
    rows: [
      ...labelled(
        { [inBoth('hot')]: 'Hot sale', [inBoth('market')]: 'List, then purchase', [inBoth('mix')]: 'The mix' },
        (...sizes) => sizes.map(perSecond),
      ),
      row(inBoth('cheapest'), (...sizes) => ['Purchases of the cheapest of a kind', ...sizes.map(perSecond)]),
      row(inBoth('cheapest.aloneMs'), (...sizes) => ['One such purchase, alone', ...sizes.map(ms)]),
      row(inBoth('reads'), (...sizes) => [
        'Reading the cheapest 100 of a kind',
        ...sizes.map(({ client }) => ms(client['market of one kind'])),
      ]),
      ...Object.entries({
        slowestViewMs: "The requests of the console's slowest view",
        searchAllSalesMs: "The console's slowest filter of sales",
        searchAllOrdersMs: "The slowest filter of the hot sale's orders by state",
        slowestDryRunMs: 'The slowest dry run of a form, but for the next',
        cancelHotSaleMs: 'The dry run of cancelling the hot sale, which stops at its bound',
      }).map(([key, label]) => row(inBoth(`console.${key}`), (...sizes) => [label, ...sizes.map(ms)])),
      row(inBoth('slowestCallMs'), (...sizes) => [
        'The longest Redis call in all that is timed on these shops',
        ...sizes.map(ms),
      ]),
      row('largeBook', ({ smallRate, largeRate }) => [
        'Trades on a book of 100,000 or 1,000,000 offers',
        ...[smallRate, largeRate].map((rate) => perSecond({ rate })),
      ]),
      row('together', ({ smallMs, largeMs }) => [
        'An order for seats side by side, in a hall of 10,000 or 100,000 that is 95% full',
        ...[smallMs, largeMs].map(ms),
      ]),
      row('raffle', ({ shortPositionMs, longPositionMs }) => [
        "Reading a waiting order's `position`, among 100,000 or 1,000,000",
        ...[shortPositionMs, longPositionMs].map(ms),
      ]),
      row('raffle', ({ shortListMs, longListMs }) => [
        'Serving the next waiting order, behind 100,000 or 1,000,000 that do not fit',
        ...[shortListMs, longListMs].map(ms),
      ]),
    ],
  },
  {
    title: 'Each command',
    note: 'Median milliseconds of a command that is sent alone, and thousands a second in a burst of 1,000 through the client. Each cell is small shop / large shop.',
    columns: ['Command', 'Client', 'HTTP', 'Job', 'Client, 2 ms', 'HTTP, 2 ms', 'Job, 2 ms', 'Burst'],
    rows: [
      [
        ['bursts', 'commands', 'nearCommands'].map(inBoth).join(' '),
        (small, large, ...alone) =>
          commandTypes.map((type) => [
            `\`${type}\``,
            ...byWay(['client', 'http', 'jobs'], type, alone),
            both(small, large, (rates) => rates[type] / 1_000),
          ]),
      ],
    ],
  },
  {
    title: 'Each read',
    note: 'Median milliseconds, for a page of up to 100. Each cell is small shop / large shop.',
    columns: ['Read', 'Client', 'HTTP', 'Client, 2 ms', 'HTTP, 2 ms'],
    rows: [
      [
        ['reads', 'nearReads'].map(inBoth).join(' '),
        (...reads) =>
          Object.keys(reads[0].client).map((label) => [
            label.replace(/^\w+/, '`$&`'),
            ...byWay(['client', 'http'], label, reads),
          ]),
      ],
    ],
  },
];
