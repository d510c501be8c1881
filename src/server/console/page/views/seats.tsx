import type { SeatMap } from '../../answers.js';
import { Panel } from '../components/layout.js';
import { Choice, Paged } from '../components/list.js';
import { Text } from '../components/values.js';
import { usePlace, useShop } from '../context.js';
import { stateOptions } from './sales.js';

const SEATS_SHOWN = 1_000;
const STATES = ['free', 'held', 'sold'];

/** Tab stops once in each row, and these keys move along it. */
function moveAlong(event: KeyboardEvent) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  const links = [...(event.currentTarget as HTMLElement).querySelectorAll('a')];
  links[links.indexOf(event.target as HTMLAnchorElement) + step]?.focus();
  event.preventDefault();
}

/** A seat's name often begins with that of its row, which the map shows once. */
const nameWithin = (row: string, seat: string) =>
  (row && seat.startsWith(row) && seat.slice(row.length).replace(/^[\s,./:-]+/, '')) || seat;

function Row({ row = '', seats }: SeatMap[number]) {
  const { urlOf } = useShop();
  const firstTaken = seats.find(({ orderId }) => orderId);
  return (
    <div class="seat-row">
      {row && (
        <strong>
          <Text>{row}</Text>
        </strong>
      )}
      <ul class="seats" aria-label={row ? `Row ${row}` : 'Seats without a row'} onKeyDown={moveAlong}>
        {seats.map((it, i) => {
          const { seat, state, orderId, place = 0 } = it;
          const [name, label] = [nameWithin(row, seat), `${seat} ${state}`];
          const face = (
            <span role="img" aria-label={label}>
              <Text>{name}</Text>
            </span>
          );
          return (
            <li key={seat} class={place > (seats[i - 1]?.place ?? -1) + 1 ? `${state} after-gap` : state} title={label}>
              {orderId ? (
                <a href={urlOf('order', { id: orderId })} tabIndex={it === firstTaken ? 0 : -1}>
                  {face}
                </a>
              ) : (
                face
              )}
            </li>
          );
        })}
      </ul>
    </div>
  );
}

function Hall({ map }: { map: SeatMap }) {
  const longest = Math.min(Math.max(...map.map(({ row = '' }) => row.length)), 12);
  return (
    <div
      class="seat-map"
      role="group"
      aria-label="Map of the seats"
      tabIndex={0}
      style={{ '--row-name': `${longest + 3}ch` }}
    >
      {map.map((it) => (
        <Row key={it.row} {...it} />
      ))}
    </div>
  );
}

export function Seats({ quotaId }: { quotaId: string }) {
  const { seat: state } = usePlace().query;
  const tools = (
    <>
      <ul class="seats legend" aria-hidden="true">
        {STATES.map((it) => (
          <li key={it} class={it}>
            <span>{it}</span>
          </li>
        ))}
      </ul>
      <Choice label="State of seats" name="seat" list="seats" options={stateOptions(STATES)} />
    </>
  );
  return (
    <Panel title="Seats" tools={tools}>
      <Paged<SeatMap>
        name="seats"
        rows={1}
        filters={[state]}
        read={(reader) =>
          ({ cursor }) =>
            reader.get('seat-map', { quotaId, state, cursor, limit: SEATS_SHOWN })
          }
        empty={`There are no ${state ?? ''} seats.`}
      >
        {([map]) => <Hall map={map!} />}
      </Paged>
    </Panel>
  );
}
