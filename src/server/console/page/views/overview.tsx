import type { Figures, Selling as SellingSale } from '../../answers.js';
import { Act } from '../actions/actions.js';
import { createSale } from '../actions/sales.js';
import { Chart, Headline } from '../components/chart.js';
import { Columns, Empty, Loaded, Page, Panel } from '../components/layout.js';
import { Choice } from '../components/list.js';
import { meaningOf } from '../components/record.js';
import { type Column, Table } from '../components/table.js';
import { Link, Meter } from '../components/values.js';
import { usePlace, useRead, useShop } from '../context.js';
import { duration, number } from '../format.js';
import { boardUrl } from '../urls.js';
import { Attention } from './attention.js';
import { FirstSteps, useUnorderedSales } from './first-steps.js';
import { saleColumns } from './sales.js';
import { TakingsPanel } from './takings.js';

/** Where a journal ends before its first event. */
const NO_EVENTS = '0';

const SPANS: [string, string][] = [
  ['60', 'Last minute'],
  ['', 'Last 3 minutes'],
  ['600', 'Last 10 minutes'],
];

export function Overview() {
  const polled = useRead([], async (reader) => {
    const [figures, journal] = await Promise.all([
      reader.get<Figures>('figures'),
      reader.list('events', { cursor: 'now' }),
    ]);
    const isBusy = figures.commands.some(Boolean) || Object.values(figures.jobs).some(Boolean);
    return { figures, isNew: !isBusy && journal.cursor === NO_EVENTS };
  });
  const [unordered] = useUnorderedSales();
  return (
    <Page title="Overview" actions={<Act on={polled.data?.isNew === false && createSale} primary />}>
      <Attention />
      <Loaded of={polled}>
        {({ figures, isNew }) =>
          isNew ? (
            <FirstSteps />
          ) : (
            <>
              {unordered && <FirstSteps sale={unordered} />}
              <Columns
                side={
                  <>
                    <TakingsPanel />
                    <Rejections counts={figures.rejections} />
                  </>
                }
              >
                <Selling />
              </Columns>
              <Charts figures={figures} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Selling() {
  const polled = useRead([], (reader) => reader.get<SellingSale[]>('selling'));
  const newOrders: Column<SellingSale> = [
    'Orders, 5 min',
    ({ newOrders: count }) => count > 0 && <strong>{number(count)}</strong>,
    'number',
  ];
  return (
    <Panel title="Sales, the busiest first" tools={<Link to="sales">All sales</Link>}>
      <Loaded of={polled}>
        {(sales) =>
          sales.length === 0 ? (
            <Empty>This shop has no sales yet.</Empty>
          ) : (
            <Table
              rows={sales}
              keyOf={({ saleId }) => saleId}
              columns={[...saleColumns.slice(0, 2), newOrders, ...saleColumns.slice(2)]}
            />
          )
        }
      </Loaded>
    </Panel>
  );
}

function Charts({ figures }: { figures: Figures }) {
  const { name } = useShop();
  const span = Number(usePlace().query.span) || 180;
  const last = <T,>(values: T[]) => values.slice(-Math.max(span, 60));
  const seconds = last(figures.seconds);
  const orders = last(figures.orders);
  const { waiting, active, delayed, failed, malformed } = figures.jobs;
  const median = figures.medianMs.at(-1) ?? null;
  return (
    <div class="thirds">
      <Panel title="Orders a second" tools={<Choice label="Time shown" name="span" options={SPANS} />}>
        <Headline figure={number(orders.at(-1)!)}>
          peak {number(Math.max(...orders))}, {number(orders.reduce((sum, count) => sum + count))} in all
        </Headline>
        <Chart
          label="Chart of orders, rejections and all commands"
          seconds={seconds}
          lines={[
            { label: 'All commands', tone: 'plain', values: last(figures.commands) },
            { label: 'Rejected', tone: 'bad', values: last(figures.rejected) },
            { label: 'Orders', tone: 'good', values: orders, filled: true },
          ]}
        />
      </Panel>
      <Panel title="Backlog">
        <Headline figure={number(waiting + active)}>
          {number(waiting)} waiting, {number(active)} active{' '}
          {delayed > 0 && (
            <a class="toned warn" href={boardUrl(name, 'delayed')} target="_top">
              {number(delayed)} delayed
            </a>
          )}{' '}
          {failed > 0 && <Link to="health" tone="bad">{`${number(failed)} failed`}</Link>}{' '}
          {malformed > 0 && <Link to="health" tone="warn">{`${number(malformed)} malformed`}</Link>}
        </Headline>
        <Chart
          label="Chart of the backlog"
          seconds={seconds}
          lines={[{ label: 'Jobs waiting or active', tone: 'warn', values: last(figures.backlog), filled: true }]}
        />
      </Panel>
      <Panel title="Latency, queue to result">
        <Headline figure={median === null ? '–' : duration(median)}>
          {median === null ? 'idle' : `median, 99% within ${duration(figures.p99Ms.at(-1)!)}`}
        </Headline>
        <Chart
          label="Chart of latency"
          seconds={seconds}
          format={duration}
          lines={[
            { label: '99th percentile', tone: 'plain', values: last(figures.p99Ms) },
            { label: 'Median', tone: 'info', values: last(figures.medianMs), filled: true },
          ]}
        />
      </Panel>
    </div>
  );
}

function Rejections({ counts }: { counts: Figures['rejections'] }) {
  const { session } = useShop();
  return (
    <Panel title="Rejections, last 10 minutes">
      {counts.length === 0 ? (
        <Empty>None.</Empty>
      ) : (
        <Table
          rows={counts}
          keyOf={([reason]) => reason}
          columns={[
            ['Reason', ([reason]) => <code title={meaningOf(session, reason)}>{reason}</code>],
            ['Share', ([, count]) => <Meter whole={counts[0]![1]} parts={{ bad: count }} />, 'bar'],
            ['Commands', ([, count]) => number(count), 'number'],
          ]}
        />
      )}
    </Panel>
  );
}
