import type { ComponentChildren } from 'preact';
import type { Health } from '../../answers.js';
import { Panel } from '../components/layout.js';
import { Link, Text } from '../components/values.js';
import { useRead, useShop } from '../context.js';
import { bytes, counted, duration } from '../format.js';
import { FollowerLink } from './followers.js';
import { isNearlyFull, useArchive } from './health.js';

/** A follower that is further behind than this is not just busy. */
const LATE_MS = 5 * 60_000;

function troubleWith({ state, parked, lag, lagMs, lastError }: Health['followers'][number]) {
  const troubles = [
    (state === 'stopped' || state === 'held') && `is ${state}`,
    state === 'failing' && 'is failing',
    lagMs > LATE_MS && `is ${counted(lag, 'event')} and ${duration(lagMs)} behind`,
    parked > 0 && `has ${counted(parked, 'parked event')}`,
  ].filter(Boolean);
  return troubles.length > 0 && `${troubles.join(' and ')}${lastError ? `: ${lastError.message}` : ''}`;
}

/** What will not mend itself. It is absent while there is nothing. */
export function Attention() {
  const { failed, malformed } = useShop().status.jobs;
  const { data: health } = useRead([], (reader) => reader.get<Health>('health'), 5_000);
  const archiveProblem = useArchive().data?.problem;
  const { followers = [], undrawn = [], failingTimers = [], memory } = health ?? {};
  const items: ComponentChildren[] = [
    failed > 0 && [<Link to="health">{counted(failed, 'failed job')}</Link>, ' to retry. Commands wait for a result'],
    ...followers.map(
      (it) =>
        troubleWith(it) && [
          'The ',
          it.kind,
          ' ',
          <FollowerLink of={it} />,
          ' ',
          <Text>{troubleWith(it) as string}</Text>,
        ],
    ),
    archiveProblem && [<Link to="health">The archive</Link>, ' cannot be read: ', <Text>{archiveProblem}</Text>],
    memory &&
      isNearlyFull(memory) && [
        <Link to="health">Redis</Link>,
        ` uses ${bytes(memory.usedBytes)} of its ${bytes(memory.maxBytes)}`,
      ],
    ...undrawn.map((saleId) => [
      'The raffle ',
      <Link to="sale" id={saleId} />,
      ' has closed its entries, and awaits its draw',
    ]),
    ...failingTimers.map(({ plugin, times, message }) => [
      'A timer or hook of ',
      <Link to="plugins">{plugin}</Link>,
      ` has failed ${counted(times, 'time')}: `,
      <Text>{message}</Text>,
    ]),
    malformed > 0 && [<Link to="health">{counted(malformed, 'malformed job')}</Link>, ' to look into and discard'],
  ].filter(Boolean);
  if (items.length === 0) return null;
  return (
    <Panel title="Needs a person">
      <ul class="attention">
        {items.map((item, i) => (
          <li key={i}>{item}</li>
        ))}
      </ul>
    </Panel>
  );
}
