import type { ArchiveStatus, Health } from '../../answers.js';
import { Empty, type Fact, Facts, Loaded, Page, Panel } from '../components/layout.js';
import { Table } from '../components/table.js';
import { Badge, Meter, Text, Time } from '../components/values.js';
import { useRead, useShop } from '../context.js';
import { bytes, duration, inWords, number } from '../format.js';
import { Followers } from './followers.js';
import { FailedJobs } from './jobs.js';

export function HealthView() {
  const { workers, jobs } = useShop().status;
  const polled = useRead([], (reader) => reader.get<Health>('health'));
  return (
    <Page title="Health">
      <Facts
        figures
        of={[
          ['Workers', number(workers)],
          ...Object.entries(jobs).map(([state, count]): [string, string] => [`${inWords(state)} jobs`, number(count)]),
        ]}
      />
      <Loaded of={polled}>
        {(health) => (
          <>
            <div class="thirds">
              <Primary {...health} />
              <Replicas {...health} />
              <Archive />
            </div>
            <Followers {...health} />
          </>
        )}
      </Loaded>
      <FailedJobs />
    </Page>
  );
}

export const isNearlyFull = ({ usedBytes, maxBytes }: Health['memory']) => maxBytes > 0 && usedBytes > 0.8 * maxBytes;

function Primary({ version, uptimeMs, appendOnly, memory }: Health) {
  const { usedBytes, maxBytes } = memory;
  return (
    <Panel title="Redis">
      <Facts
        of={[
          ['Memory', `${bytes(usedBytes)}${maxBytes > 0 ? ` of ${bytes(maxBytes)}` : ', with no limit'}`],
          ['Version', version],
          ['Up for', duration(uptimeMs)],
          ['Append-only file', appendOnly ? 'On' : 'Off'],
        ]}
      />
      {maxBytes > 0 && <Meter whole={maxBytes} parts={{ [isNearlyFull(memory) ? 'bad' : 'good']: usedBytes }} />}
    </Panel>
  );
}

function Replicas({ replicas, replicasNeeded }: Health) {
  return (
    <Panel
      title="Replicas"
      tools={replicasNeeded > 0 && <span class="faint">A write needs at least {replicasNeeded}</span>}
    >
      {replicas.length === 0 ? (
        <Empty>None is connected.</Empty>
      ) : (
        <Table
          rows={replicas}
          keyOf={({ name }) => name}
          columns={[
            ['Replica', ({ name }) => name],
            ['State', ({ online }) => <Badge>{online ? 'online' : 'syncing'}</Badge>],
            ['Behind', ({ behindBytes }) => bytes(behindBytes), 'number'],
            ['Last heard', ({ silentMs }) => (silentMs > 1_000 ? `${duration(silentMs)} ago` : 'now'), 'number'],
          ]}
        />
      )}
    </Panel>
  );
}

export const useArchive = () =>
  useRead([], async (reader) => (await reader.get<{ found: ArchiveStatus | null }>('archive')).found, 5_000);

function Archive() {
  const polled = useArchive();
  const { data } = polled;
  return (
    <Panel title="Archive" tools={data && <Badge>{data.problem ? 'unreachable' : 'online'}</Badge>}>
      <Loaded of={polled}>
        {(archive) =>
          archive ? (
            <Facts
              of={[
                ['Problem', archive.problem && <Text>{archive.problem}</Text>],
                ['Last move', <Time at={archive.lastMovedAt} relative />],
                ['Redis has events from', archive.oldestInRedisAt && <Time at={archive.oldestInRedisAt} relative />],
                ...Object.entries(archive.moved).map(([kind, count]): Fact => [
                  `${kind === 'rows' ? "Plug-ins' rows" : inWords(kind)} moved`,
                  count > 0 && number(count),
                ]),
              ]}
            />
          ) : (
            <Empty>
              Everything is in Redis. With <code>STOCKADE_ARCHIVE_URL</code>, what is settled moves to PostgreSQL.
            </Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}
