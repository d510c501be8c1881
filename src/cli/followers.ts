import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import { eventNumber, type ParkingKind } from '../contract/followers.js';
import type { Keys } from '../contract/names.js';
import { explain } from '../contract/values.js';
import type { Connection } from '../redis/connection.js';
import { describeHold, readHold } from '../store/delivery-hold.js';
import { type FollowerId, type FollowerStatus, listFollowers, readFollower } from '../store/followers.js';
import { parkedPages, releaseParked } from '../store/parking.js';
import type { ShopFlags } from './options.js';
import { counted, print } from './output.js';
import { withReader } from './stores.js';

/**
 * Resolves once no failover can take back what `work` read or wrote. It runs on any format, so that the delivery of an
 * old backup can be held and put right before a worker starts on it.
 */
export const onShop = <T>({ shop }: ShopFlags, work: (redis: Connection, keys: Keys) => Promise<T>) =>
  withReader(shop, (reader) => reader.read(work, false));

/** For a change that would otherwise seem to have no effect. */
export async function warnIfHeld(options: ShopFlags): Promise<void> {
  const hold = options.json ? undefined : await onShop(options, readHold);
  if (hold) console.error(`${describeHold(options.shop, hold)}.`);
}

const IN_WORDS: Partial<Record<FollowerStatus['state'], string>> = {
  unattended: 'no worker runs it',
  held: 'held until "stockade delivery resume"',
};

export function describeStatus(status: FollowerStatus): string {
  const { state, cursor, lag, lagMs, lastError, parked, lastParked } = status;
  const behind = lag === 0 ? 'up to date' : `${counted(lag, 'event')} and ${Math.round(lagMs / 1000)} s behind`;
  const how = IN_WORDS[state] ?? state;
  const error = lastError ? `\n  since ${lastError.since}: ${lastError.message}` : '';
  const cause = lastParked ? `, last ${lastParked.cursor} at ${lastParked.at}: ${quoted(lastParked.message)}` : '';
  const kept = parked > 0 ? `\n  ${counted(parked, 'event')} parked${cause}` : '';
  return `  ${how}, at cursor ${cursor}, ${behind}${error}${kept}`;
}

/** A handler's error may quote a user's text, which must not steer a terminal. */
const quoted = (message: string) => JSON.stringify(message).replace(/\p{Cc}/gu, '\ufffd');

export const noSuchFollower = (kind: ParkingKind, name: string) =>
  new StockadeError('invalid', `There is no ${kind} ${JSON.stringify(name)}: see "stockade ${kind}s list"`);

export async function listWithSettings<Settings>(redis: Redis, keys: Keys, kind: ParkingKind) {
  const found = [];
  for (const status of await listFollowers(redis, keys)) {
    const stored = status.kind === kind && (await readFollower(redis, keys, `${kind}:${status.name}`));
    if (stored) found.push({ status, settings: JSON.parse(stored.settings) as Settings });
  }
  return found;
}

function onFollower<T>(
  kind: ParkingKind,
  name: string,
  options: ShopFlags,
  work: (redis: Redis, keys: Keys, id: FollowerId) => Promise<T>,
) {
  return onShop(options, async (redis, keys) => {
    if (!(await readFollower(redis, keys, `${kind}:${name}`))) throw noSuchFollower(kind, name);
    return work(redis, keys, `${kind}:${name}`);
  });
}

export async function parked(kind: ParkingKind, name: string, options: ShopFlags): Promise<void> {
  const events = await onFollower(kind, name, options, async (...on) => {
    const all = [];
    for await (const page of parkedPages(...on)) all.push(...page);
    return all;
  });
  const lines = events.map(({ cursor, type, lanes, error }) => {
    const why = error ? `failed at ${error.at}: ${quoted(error.message)}` : 'waits';
    return `${[cursor, type].join(' ')}${lanes.length > 0 ? ` (${lanes.join(', ')})` : ''} ${why}`;
  });
  print(options, { name, events }, lines.join('\n') || `The ${kind} "${name}" has parked nothing.`);
}

const release = (action: 'retry' | 'discard', done: string) =>
  async function (kind: ParkingKind, name: string, options: ShopFlags & { event?: string }): Promise<void> {
    const { data: number, error } = eventNumber.optional().safeParse(options.event);
    if (error) throw new StockadeError('invalid', `--event ${explain(error)}`);
    const events = await onFollower(kind, name, options, (...on) => releaseParked(...on, action, number));
    if (number && events === 0) {
      throw new StockadeError('invalid', `Event ${number} was not given up on: see "stockade ${kind}s parked ${name}"`);
    }
    print(
      options,
      { name, events },
      `${done} ${counted(events, 'event')} of ${kind} "${name}". Those behind them go on.`,
    );
    await warnIfHeld(options);
  };

export const retry = release('retry', 'Retrying');
export const discard = release('discard', 'Discarded');
