import { useEffect, useRef, useState } from 'preact/hooks';
import { Empty, Page, Panel } from '../components/layout.js';
import { Choice } from '../components/list.js';
import { Table } from '../components/table.js';
import { Link, Text, Time, UnitList } from '../components/values.js';
import { usePlace, useShop } from '../context.js';
import { admit, takeBack, type Verdict } from '../door/admission.js';
import { clock } from '../format.js';

const SCANS_KEPT = 20;
const CHECKING: Verdict = { tone: 'info', word: 'Checking…' };

const MODES: [string, string][] = [
  ['', 'A scan admits all of an order'],
  ['one', 'A scan admits one unit'],
];

interface Scan {
  serial: number;
  atMs: number;
  text: string;
  verdict: Verdict;
}

export function DoorView() {
  const { session } = useShop();
  const { sale, quota } = usePlace().query;
  const [view, id] = sale ? (['sale', sale] as const) : (['quota', quota] as const);
  const takes = (
    <span class="faint">
      {id
        ? ['Only for the ', view, ' ', <Link to={view} id={id} />]
        : 'For every sale. The page of a sale or a quota leads to its own door.'}
    </span>
  );
  return (
    <Page title="Door" badge={takes}>
      {session.commands.includes('fulfil-order') ? (
        <Scanner />
      ) : (
        <Empty>To admit people, log in with a key that has the scope order.</Empty>
      )}
    </Page>
  );
}

/** A scanner is a keyboard that types a ticket, and then Enter or Tab. */
function Scanner() {
  const { name: shop, status } = useShop();
  const { query } = usePlace();
  const input = useRef<HTMLInputElement>(null);
  const [scans, setScans] = useState<Scan[]>([]);
  const [shown, setShown] = useState<number>();
  const line = useRef({ serial: 0, last: Promise.resolve() });

  useEffect(() => {
    // Whatever was touched last, the next ticket must land in the field.
    function catchTyping({ key, target, ctrlKey, metaKey }: KeyboardEvent) {
      if (key.length === 1 && key !== ' ' && !ctrlKey && !metaKey && !(target as Element).matches('input'))
        input.current!.focus();
    }
    input.current!.focus();
    document.addEventListener('keydown', catchTyping, true);
    return () => document.removeEventListener('keydown', catchTyping, true);
  }, []);

  /** One at a time, so that of two quick scans of a ticket it is the first that admits. */
  function inTurn(serial: number, work: () => Promise<Verdict>) {
    setShown(serial);
    input.current!.focus();
    line.current.last = line.current.last.then(work).then((verdict) => {
      setScans((all) => all.map((it) => (it.serial === serial ? { ...it, verdict } : it)));
      if (verdict.tone === 'bad' || verdict.tone === 'warn') navigator.vibrate?.([150, 80, 150]);
    });
  }

  function submit(event: Event) {
    const text = input.current!.value.trim();
    if (text || event.type === 'submit') event.preventDefault();
    if (!text) return;
    input.current!.value = '';
    const scan = { serial: line.current.serial++, atMs: status.nowMs, text, verdict: CHECKING };
    setScans((all) => [scan, ...all].slice(0, SCANS_KEPT));
    const door = { shop, saleId: query.sale, quotaId: query.quota, isOneByOne: query.admits === 'one' };
    inTurn(scan.serial, () => admit(door, text));
  }

  const undoButton = ({ serial, verdict }: Scan) =>
    verdict.undo && <button onClick={() => inTurn(serial, () => takeBack(shop, verdict))}>Undo</button>;
  const latest = scans.find(({ serial }) => serial === shown);
  return (
    <div class="door stack">
      <form onSubmit={submit}>
        <input
          ref={input}
          aria-label="Ticket"
          placeholder="Scan a ticket, or type an order's id"
          enterkeyhint="go"
          autocomplete="off"
          autocapitalize="off"
          autocorrect="off"
          spellcheck={false}
          onKeyDown={(event) => event.key === 'Tab' && submit(event)}
        />
      </form>
      <div role="status">
        <div key={`${shown} ${latest?.verdict.word}`} class={`verdict ${latest?.verdict.tone ?? ''}`}>
          <strong>{latest?.verdict.word ?? 'Ready'}</strong>
          {latest && <Details {...latest} />}
          {latest && undoButton(latest)}
        </div>
      </div>
      <Panel title="Scans" tools={<Choice label="What a scan admits" name="admits" options={MODES} />}>
        {scans.length === 0 ? (
          <Empty>None yet on this page.</Empty>
        ) : (
          <Table
            rows={scans}
            keyOf={({ serial }) => String(serial)}
            columns={[
              [
                'Order',
                ({ text, verdict: { order } }) =>
                  order ? <Link to="order" id={order.orderId} /> : <Text>{text.slice(0, 128)}</Text>,
              ],
              [
                'Verdict',
                ({ atMs, verdict }) => [
                  <span class={`toned ${verdict.tone}`}>{verdict.word}</span>,
                  <div class="about">{clock(atMs)}</div>,
                ],
              ],
              ['Actions', undoButton, 'buttons'],
            ]}
          />
        )}
      </Panel>
    </div>
  );
}

const Details = ({ verdict: { units, why, earlier, order } }: Scan) => (
  <>
    {units && (
      <p class="units">
        <UnitList of={units} />
      </p>
    )}
    {why && <p>{why}</p>}
    {earlier && (
      <p>
        <Time at={earlier.at} /> {earlier.caller && `by the key ${earlier.caller}`}
      </p>
    )}
    {order && (
      <p>
        <Text>{order.userId}</Text>
      </p>
    )}
  </>
);
