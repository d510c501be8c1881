import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { keysOf } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';

/*
 * The list of a Redis's shops is one hash. Its keys are named like those of a shop that cannot exist, so that a session
 * finds their primary and waits for its replicas. Each change sets a new stamp, which is all that services keep reading.
 */

const CHANGE = luaBeside(import.meta.url, 'change-listing');

export const LIST = '_shops';
export const listKeys = keysOf(LIST);
const KEY = `${listKeys.prefix}list`;
/** No name is empty. */
const STAMP = '';

export interface Listing {
  /** Every service serves a shop that was `added`. One that is only `named` is served by those that name it. */
  state: 'added' | 'named' | 'removing' | 'removed';
  /** How often the name has been removed. It tells a removal from a loss of data, also once the name is back. */
  removals: number;
}

export const isLive = (listing: Listing | undefined) => listing?.state === 'added' || listing?.state === 'named';

const textOf = (listing: Listing | undefined) => (listing ? `${listing.state} ${listing.removals}` : '');

function listingIn(text: string): Listing {
  const [state, removals] = text.split(' ');
  return { state: state as Listing['state'], removals: Number(removals) };
}

export const readListStamp = (redis: Redis) => redis.hget(KEY, STAMP);

export async function readList(redis: Redis): Promise<Map<string, Listing>> {
  const stored = Object.entries(await redis.hgetall(KEY)).filter(([name]) => name !== STAMP);
  return new Map(stored.map(([name, text]) => [name, listingIn(text)]));
}

/** False if the shop's entry is no longer `expected`. */
export async function changeListing(redis: Redis, shop: string, expected: Listing | undefined, next: Listing) {
  // A shop that one service names matters to no other service, unless it had been removed.
  const isNews = expected || next.state !== 'named' ? 'yes' : '';
  return (await redis.eval(CHANGE, 1, KEY, shop, textOf(expected), textOf(next), randomUUID(), isNews)) === 1;
}
