import { Act } from '../actions/actions.js';
import { removeSeats, restockQuota } from '../actions/quotas.js';
import { type Fact, Facts, Panel, ThingPage } from '../components/layout.js';
import { Link } from '../components/values.js';
import { useRead } from '../context.js';
import { number } from '../format.js';
import { SaleList, type Stocked } from './sales.js';
import { Seats } from './seats.js';

export const stockFacts = ({ stock, sold, held, available }: Stocked): Fact[] => [
  ['Sold', number(sold)],
  ['Held', number(held)],
  ['Available', number(available)],
  ['Stock', number(stock)],
];

export function QuotaView({ id }: { id: string }) {
  const polled = useRead([], (reader) => reader.lookUp('quota', id));
  return (
    <ThingPage
      kind="Quota"
      of={polled}
      actions={(quota) => (
        <>
          <Act on={removeSeats(quota)} />
          <Act on={restockQuota(quota)} />
        </>
      )}
    >
      {(quota) => (
        <>
          <Facts figures of={stockFacts(quota)} />
          {quota.kind === 'seats' && <Seats quotaId={id} />}
          <Panel
            title="Its sales"
            tools={
              <Link to="door" params={{ quota: id }}>
                Door
              </Link>
            }
          >
            <SaleList quotaId={id} />
          </Panel>
        </>
      )}
    </ThingPage>
  );
}
