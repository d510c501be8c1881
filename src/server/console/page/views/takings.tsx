import type { Span, Takings } from '../../answers.js';
import { Chart, Headline } from '../components/chart.js';
import { Empty, Loaded, Panel } from '../components/layout.js';
import { Choice } from '../components/list.js';
import { Money, Several } from '../components/values.js';
import { usePlace, useRead, useShop } from '../context.js';
import { day, minute } from '../format.js';
import { assetOf } from '../money.js';

const SPANS: [string, string][] = [
  ['hour', 'Last hour'],
  ['', 'Last 24 hours'],
  ['month', 'Last 30 days'],
];

export function TakingsPanel() {
  const { takings: asked } = usePlace().query;
  const span: Span = asked === 'hour' || asked === 'month' ? asked : 'day';
  const hoursAhead = Math.round(new Date().getTimezoneOffset() / -60);
  const polled = useRead([span], (reader) => reader.get<Takings>('takings', { span, hoursAhead }), 2_000);
  return (
    <Panel title="Takings" tools={<Choice label="Time of the takings" name="takings" options={SPANS} />}>
      <Loaded of={polled}>
        {(takings) =>
          takings.currencies.length === 0 ? <Empty>None in this time.</Empty> : <Bars span={span} {...takings} />
        }
      </Loaded>
    </Panel>
  );
}

/** One currency is drawn. The totals of the others lead to theirs. */
function Bars({ span, seconds, currencies }: Takings & { span: Span }) {
  const { query, changed } = usePlace();
  const { funds: shopFunds } = useShop();
  const shown = currencies.find(({ currency }) => currency === query.in) ?? currencies[0]!;
  const { format, brief, unit } = shown.currency ? assetOf(shown.currency) : shopFunds;
  const others = currencies.filter((it) => it !== shown);
  return (
    <>
      <Headline figure={format(shown.total)}>after refunds</Headline>
      <Chart
        key={JSON.stringify([span, shown.currency])}
        label={`Chart of the takings in ${unit}`}
        seconds={seconds}
        format={format}
        periods={{ name: span === 'month' ? day : minute, brief }}
        lines={[
          {
            label: { hour: 'Each minute', day: 'Each hour', month: 'Each day' }[span],
            tone: 'good',
            values: shown.amounts,
          },
        ]}
      />
      {others.length > 0 && (
        <p class="about">
          Also{' '}
          <Several>
            {others.map(({ currency, total }) => (
              <a href={changed({ in: currency })}>
                <Money amount={total} asset={currency} />
              </a>
            ))}
          </Several>
        </p>
      )}
    </>
  );
}
