import type { View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { restockQuota } from '../actions/quotas.js';
import { type Fact, Facts, Panel, ThingPage } from '../components/layout.js';
import { Choice, Paged } from '../components/list.js';
import { Text } from '../components/values.js';
import { usePlace, useRead, useShop } from '../context.js';
import { number } from '../format.js';
import { stateOptions, type Stocked } from './sales.js';

type Seat = View<'seats'>;

const SEATS_SHOWN = 200;
const TONES = { free: '', held: 'warn', sold: 'good' };

export const stockFacts = ({ stock, sold, held, available }: Stocked): Fact[] => [
  ['Sold', number(sold)],
  ['Held', number(held)],
  ['Available', number(available)],
  ['Stock', number(stock)],
];

export function QuotaView({ id }: { id: string }) {
  const polled = useRead([], (reader) => reader.lookUp('quota', id));
  return (
    <ThingPage kind="Quota" of={polled} actions={(quota) => <Act on={restockQuota(quota)} />}>
      {(quota) => (
        <>
          <Facts figures of={stockFacts(quota)} />
          {quota.kind === 'seats' && <Seats quotaId={id} />}
        </>
      )}
    </ThingPage>
  );
}

export function Seats({ quotaId }: { quotaId: string }) {
  const { urlOf } = useShop();
  const { seat: wanted } = usePlace().query;
  const options = stateOptions(Object.keys(TONES));
  return (
    <Panel title="Seats" tools={<Choice label="State of seats" name="seat" list="seats" options={options} />}>
      <Paged<Seat>
        name="seats"
        rows={SEATS_SHOWN}
        filters={[wanted]}
        read={(reader) => (paging) => reader.list('seats', { quotaId, ...paging })}
        keep={wanted ? ({ state }) => state === wanted : undefined}
        empty={`There are no ${wanted ?? ''} seats.`}
      >
        {(seats) => (
          <ul class="seats">
            {seats.map(({ seat, state, orderId }) => (
              <li key={seat} class={TONES[state]}>
                <a href={orderId && urlOf('order', { id: orderId })}>
                  <Text>{seat}</Text> <small>{state}</small>
                </a>
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </Panel>
  );
}
