import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';
import { evalInBulk } from '../store/bulk.js';
import type { Commit } from '../store/draft.js';
import { type CommitOutcome, PROBE } from './strategies/strategy.js';

const COMMIT = luaBeside(import.meta.url, 'commit');

/** Checks the head, the turn and any lock, and applies the writes, in one script. */
export async function commitByScript(
  redis: Redis,
  keys: Keys,
  { head, nextHead, writes }: Commit,
  token: string,
  lockToken = '',
): Promise<CommitOutcome> {
  const scriptKeys = [keys.head, keys.turn, keys.lock].concat(...writes.map((write) => write.keys));
  const args = [head, nextHead, token, lockToken].concat(
    ...writes.flatMap(({ command, keys: { length }, args }) => [
      [command, PROBE[command], String(length), String(args.length / length)],
      args,
    ]),
  );
  const reply = await evalInBulk<string | 0 | 1>(redis, COMMIT, scriptKeys, args);
  return typeof reply === 'string' ? { wrongTypeKey: reply } : reply === 1 ? 'committed' : 'lost';
}
