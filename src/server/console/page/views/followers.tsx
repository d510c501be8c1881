import type { z } from 'zod';
import type { parkedView, ParkingKind } from '../../../../contract/followers.js';
import type { Health } from '../../answers.js';
import { Act } from '../actions/actions.js';
import { release } from '../actions/followers.js';
import { Empty, Facts, Panel, ThingPage } from '../components/layout.js';
import { List } from '../components/list.js';
import { Table } from '../components/table.js';
import { Badge, Link, Several, Text, Time } from '../components/values.js';
import { useRead } from '../context.js';
import { counted, duration, inWords, number } from '../format.js';

type Follower = Health['followers'][number];

/** The mirror parks nothing, and has no page of its own. */
export const FollowerLink = ({ of: { kind, name } }: { of: Follower }) =>
  kind === 'mirror' ? <Link to="health">{name}</Link> : <Link to={kind} id={name} />;

const lagOf = ({ lag, lagMs }: Follower) => (lag > 0 ? `${counted(lag, 'event')}, ${duration(lagMs)}` : 'None');

export function Followers({ followers }: Health) {
  return (
    <Panel title="Followers">
      {followers.length === 0 ? (
        <Empty>
          No handler, webhook or mirror follows this shop. <code>stockade webhooks add</code> makes one.
        </Empty>
      ) : (
        <Table
          rows={followers}
          keyOf={({ kind, name }) => `${kind}:${name}`}
          columns={[
            [
              'Follower',
              (follower) => (
                <>
                  <FollowerLink of={follower} />
                  <div class="about">
                    {inWords(follower.kind)} to <Text>{follower.target}</Text>
                  </div>
                </>
              ),
            ],
            ['State', ({ state }) => <Badge>{state}</Badge>],
            ['Lag', lagOf],
            [
              'Parked',
              ({ parked, lastParked }) => (
                <>
                  {parked > 0 ? counted(parked, 'event') : 'None'}
                  {lastParked && (
                    <div class="about">
                      <Text>{lastParked.message}</Text>
                    </div>
                  )}
                </>
              ),
            ],
            [
              'Last error',
              ({ lastError }) =>
                lastError && (
                  <>
                    <Text>{lastError.message}</Text>
                    <div class="about">
                      Since <Time at={lastError.since} />
                    </div>
                  </>
                ),
              'wide',
            ],
          ]}
        />
      )}
    </Panel>
  );
}

/** A lane is named like `order cart-9`. */
function Lane({ of: lane }: { of: string }) {
  const [kind = '', id] = lane.split(/ (.*)/s);
  const view = (['order', 'user', 'sale', 'offer', 'quota'] as const).find((it) => it === kind);
  return view && id ? (
    <>
      {kind} <Link to={view} id={id} />
    </>
  ) : (
    <Text>{lane}</Text>
  );
}

export function FollowerView({ kind, name }: { kind: ParkingKind; name: string }) {
  const polled = useRead([], async (reader) => {
    const { followers } = await reader.get<Health>('health');
    return followers.find((it) => it.kind === kind && it.name === name) ?? null;
  });
  const actsOn = (event?: string) =>
    (['retry', 'discard'] as const).map((how) => <Act on={release(how, { kind, name }, event)} />);
  return (
    <ThingPage
      kind={inWords(kind)}
      of={polled}
      badge={({ state }) => <Badge>{state}</Badge>}
      actions={({ lastParked }) => lastParked && actsOn()}
    >
      {(follower) => (
        <>
          <Panel title="Delivery">
            <Facts
              of={[
                ['To', <Text>{follower.target}</Text>],
                ['Lag', lagOf(follower)],
                ['Parked', number(follower.parked)],
                ['Last error', follower.lastError && <Text>{follower.lastError.message}</Text>],
                ['Failing since', follower.lastError && <Time at={follower.lastError.since} relative />],
              ]}
            />
          </Panel>
          <Panel title="Parked events">
            <List<z.output<typeof parkedView>>
              name="parked"
              read={(reader) => (paging) => reader.get(`${kind}s/${name}/parked`, paging)}
              keyOf={({ cursor }) => cursor}
              empty="None."
              columns={[
                [
                  'Event',
                  ({ cursor, type, lanes }) => (
                    <>
                      <code>{type}</code>
                      <div class="about">
                        <Several>{[`Number ${parseInt(cursor)}`, ...lanes.map((lane) => <Lane of={lane} />)]}</Several>
                      </div>
                    </>
                  ),
                ],
                [
                  'Why',
                  ({ error }) =>
                    error ? <Text>{error.message}</Text> : 'It waits behind another, or is being retried.',
                  'wide',
                ],
                ['Given up', ({ error }) => error && <Time at={error.at} />],
                ['Actions', ({ cursor, error }) => error && actsOn(cursor), 'buttons'],
              ]}
            />
          </Panel>
        </>
      )}
    </ThingPage>
  );
}
