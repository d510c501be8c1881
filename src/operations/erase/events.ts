import type { Redis } from 'ioredis';
import type { ShopEvent } from '../../contract/events.js';
import type { Keys } from '../../contract/names.js';
import type { Engine } from '../../engine/engine.js';
import { editEvents } from '../../rules/erasure/stored.js';
import { numberOf } from '../../store/cursors.js';
import type { Draft } from '../../store/draft.js';
import { earliestCursor } from '../../store/followers.js';
import { lastEventOf } from '../../store/head.js';
import { firstNumberIn, type JournalPage } from '../../store/journal.js';
import { readJournal } from '../../store/read-journal.js';
import { partsOf } from '../../store/walk.js';
import { type EventLine, isSameCommand, type StoredEvent } from '../../tables/events.js';
import { readNumbered, showEvents } from '../../tables/reads/events.js';
import { userEvents } from '../../tables/users.js';
import { runAll } from '../own-engine.js';

/* Reading and editing single events of the journal, beside a prune that may be deleting them. */

const USERS_AT_ONCE = 100;

export const inOrder = (numbers: Iterable<number>) => [...new Set(numbers)].sort((a, b) => a - b);

/** The numbers of some users' events after one. */
export async function historiesOf(redis: Redis, keys: Keys, userIds: Iterable<string>, after = 0): Promise<number[]> {
  const numbers: number[] = [];
  async function read(userId: string, from: number): Promise<void> {
    const { items, isAll } = await userEvents.read(redis, keys, userId, from, 512, false);
    for (const { number } of items) numbers.push(number);
    if (!isAll) await read(userId, items.at(-1)!.number);
  }
  for (const part of partsOf(userIds, USERS_AT_ONCE)) await Promise.all(part.map((userId) => read(userId, after)));
  return inOrder(numbers);
}

/** Has `read`, which may stop short, get through some events in order. Only one that was pruned may be missing. */
async function readAll<Wanted, Found>(
  redis: Redis,
  keys: Keys,
  wanted: Wanted[],
  numberIn: (one: Wanted) => number,
  read: (redis: Redis, keys: Keys, rest: Wanted[]) => Promise<Found[]>,
): Promise<Found[]> {
  const all: Found[] = [];
  for (let rest = wanted; rest.length > 0;) {
    const found = await read(redis, keys, rest);
    all.push(...found);
    const prunedTo = found.length > 0 ? 0 : numberOf(await earliestCursor(redis, keys));
    if (found.length === 0 && numberIn(rest[0]!) > prunedTo) {
      throw new Error(`Event ${numberIn(rest[0]!)} or its order is missing from the journal`);
    }
    rest = rest.slice(found.length).filter((one) => numberIn(one) > prunedTo);
  }
  return all;
}

const numberOfEvent = ({ cursor }: StoredEvent) => numberOf(cursor);
const readStored = (redis: Redis, keys: Keys, numbers: number[]) => readAll(redis, keys, numbers, Number, readNumbered);

/** Those of some events that are still kept, as a reader gets them. */
export const readShown = async (redis: Redis, keys: Keys, numbers: number[]) =>
  readAll(redis, keys, await readStored(redis, keys, numbers), numberOfEvent, showEvents);

/** Some events, with the others of their commands. Those stand next to them. */
export async function readCommands(redis: Redis, keys: Keys, numbers: number[]): Promise<ShopEvent[]> {
  const last = lastEventOf(await redis.get(keys.head));
  const events = new Map<number, StoredEvent>();
  for (let found = await readStored(redis, keys, numbers); found.length > 0;) {
    for (const event of found) events.set(numberOfEvent(event), event);
    const next = found.map(numberOfEvent).flatMap((number) => [number - 1, number + 1]);
    const unseen = inOrder(next.filter((number) => number > 0 && number <= last && !events.has(number)));
    found = (await readStored(redis, keys, unseen)).filter((event) =>
      [-1, 1].some((side) => isSameCommand(event, events.get(numberOfEvent(event) + side))),
    );
  }
  const stored = inOrder(events.keys()).map((number) => events.get(number)!);
  return readAll(redis, keys, stored, numberOfEvent, showEvents);
}

/**
 * Edits those of some events that need it. The newest go first: an event tells what
 * its order or sale must lose, so a run that is killed must not leave later copies of that behind.
 */
export async function editJournal(
  redis: Redis,
  engine: Engine,
  numbers: Iterable<number>,
  needsEdit: (event: StoredEvent) => boolean,
  edit: (event: StoredEvent, draft: Draft) => EventLine,
  onEdited?: (numbers: number[]) => void,
): Promise<void> {
  const { keys } = engine;
  const pageOf = async (number: number) =>
    (await readJournal(redis, keys, String(number - 1), 1)).pages.find(({ last }) => Number(last) >= number);
  for (const part of [...partsOf(inOrder(numbers))].reverse()) {
    const needing = (await readStored(redis, keys, part)).filter(needsEdit).map(numberOfEvent).reverse();
    const pages = new Map<string, number[]>();
    let page: JournalPage | undefined;
    for (const number of needing) {
      if (!page || number < firstNumberIn(page)) page = await pageOf(number);
      // Otherwise it has just been pruned.
      if (page && number >= firstNumberIn(page)) pages.set(page.last, [...(pages.get(page.last) ?? []), number]);
    }
    const steps = [...pages].map(([last, its]) => editEvents(last, its, edit));
    const edited = await runAll(engine, steps);
    onEdited?.(edited.flat());
  }
}
