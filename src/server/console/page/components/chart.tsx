import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { clock, number } from '../format.js';

const HEIGHT = 150;

const compact = new Intl.NumberFormat(undefined, { notation: 'compact', maximumSignificantDigits: 3 });
const wholeSteps = Array.from({ length: 17 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const colour = (name: string) => () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export interface Line {
  label: string;
  tone: 'plain' | 'good' | 'warn' | 'bad' | 'info';
  values: (number | null)[];
  filled?: boolean;
}

interface ChartProps {
  label: string;
  seconds: number[];
  lines: Line[];
  format?: (value: number) => string;
  /** Each value is the sum over a period, and is drawn as a bar. */
  periods?: { name: (ms: number) => string; brief: (value: number) => string };
}

/** A value between two gaps has no line to show it. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values = plot.data[series] as Line['values'];
  return values.flatMap((value, i) => (value !== null && (values[i - 1] ?? values[i + 1] ?? null) === null ? [i] : []));
}

function optionsFor({ lines, format, periods }: ChartProps, width: number): uPlot.Options {
  const axis = { stroke: colour('faint'), font: '11px system-ui, sans-serif', ticks: { show: false } };
  return {
    width,
    height: HEIGHT,
    padding: [10, 22, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: periods ? undefined : { key: 'time' } },
    legend: { markers: { width: 0, fill: (_, i) => `var(--${lines[i - 1]?.tone}-fill)` } },
    scales: {
      x: periods ? { distr: 2, time: false, range: (_, min, max) => [min - 0.5, max + 0.5] } : {},
      y: { range: (_, min, max) => [Math.min(min * 1.08, 0), Math.max(max * 1.08, 10)] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        gap: 9,
        space: periods ? 48 : 65,
        ...(periods && { incrs: [1, 2, 3, 5, 6, 10, 15, 30] }),
        grid: { show: false },
        values: (_, ticks) => ticks.map((at) => (at === undefined ? '' : (periods?.name ?? clock)(at * 1000))),
      },
      {
        ...axis,
        size: 52,
        space: 24,
        incrs: wholeSteps,
        grid: { stroke: colour('line'), width: 1 },
        values: (_, ticks) => ticks.map((tick) => (periods?.brief ?? format)?.(tick) ?? compact.format(tick)),
      },
    ],
    series: [
      {},
      ...lines.map(({ label, tone, filled }): uPlot.Series => {
        const stroke = colour(`${tone}-fill`);
        return {
          label,
          stroke,
          fill: filled ? () => `color-mix(in srgb, ${stroke()} 14%, transparent)` : undefined,
          width: 1.5,
          points: { show: false, size: 4, fill: stroke, filter: lonePoints },
          ...(periods && { paths: uPlot.paths.bars!({ size: [0.75] }), fill: stroke, width: 0 }),
          value({ data }, value: number | null, _, at) {
            if (value === null) return '';
            return (format ?? number)(value) + (periods ? `, ${periods.name(data[0][at!]! * 1000)}` : '');
          },
        };
      }),
    ],
  };
}

export function Chart(props: ChartProps) {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);

  useLayoutEffect(() => {
    const element = holder.current!;
    const made = (plot.current = new uPlot(optionsFor(props, element.clientWidth), undefined, element));
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current!.setData([props.seconds, ...props.lines.map(({ values }) => values)]));

  return <div ref={holder} class="chart" role="img" aria-label={props.label} />;
}

/** The figure that stands over a chart. */
export const Headline = ({ figure, children }: { figure: ComponentChildren; children: ComponentChildren }) => (
  <div class="headline">
    <strong>{figure}</strong> {children}
  </div>
);
