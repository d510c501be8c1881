import type { Redis } from 'ioredis';
import type { Keys, StrategyName } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';
import { type Argument, callInBulk, Encoded, evalInBulk } from '../store/bulk.js';
import type { Commit } from '../store/draft.js';
import type { Write } from '../store/workspace.js';
import { LEASE_MS, releaseLease } from './leases.js';

/* The three ways to apply a commit only if the shop's head is still the one that its reads began with. */

const COMMIT = luaBeside(import.meta.url, 'commit');
const CHECK_TYPES = luaBeside(import.meta.url, 'check-types');

type CommitOutcome = 'committed' | 'lost' | { wrongTypeKey: string };

/** Protects one commit. It starts before the first read, or as soon as the commit before is in. */
export interface Guard {
  /** False if the transaction is already lost, which saves deciding it. */
  readonly canCommit: Promise<boolean>;
  /** Whatever must be asked of Redis between deciding and committing. */
  check?(commit: Commit): Promise<void>;
  /** Sends the commit at once. Applies all of the commit or none of it, and gives up the turn if it applies. */
  commit(commit: Commit): Promise<CommitOutcome>;
}

/**
 * Starts a guard. It sends its first commands without waiting, so that the reads can follow in the same
 * packet. `token` identifies the worker. The connection never reconnects or resends, and has no other user.
 */
export type Strategy = (redis: Redis, keys: Keys, token: string) => Guard;

/** For each write, a read that fails on the same types of key. In a script that is cheaper than TYPE. */
const PROBE: Record<Write['command'], string> = {
  HSET: 'HLEN',
  HDEL: 'HLEN',
  SADD: 'SCARD',
  SREM: 'SCARD',
  ZADD: 'ZCARD',
  ZREM: 'ZCARD',
  SET: 'EXISTS',
  XDEL: 'XLEN',
  RENAME: 'EXISTS',
  UNLINK: 'EXISTS',
};

/** Checks the head, the turn and any lock, and applies the writes, in one script. */
async function commitByScript(
  redis: Redis,
  keys: Keys,
  { head, nextHead, writes }: Commit,
  token: string,
  lockToken = '',
): Promise<CommitOutcome> {
  const scriptKeys = [keys.head, keys.turn, keys.lock].concat(...writes.map((write) => write.keys));
  const args = Array.of<Argument>(head, nextHead, token, lockToken).concat(
    ...writes.flatMap(({ command, keys: { length }, args }) => [
      [command, PROBE[command], String(length), String(args.length / length)],
      args,
    ]),
  );
  const reply = await evalInBulk<string | 0 | 1>(redis, COMMIT, scriptKeys, args);
  return typeof reply === 'string' ? { wrongTypeKey: reply } : reply === 1 ? 'committed' : 'lost';
}

/** Reads freely, and leaves all checking to the commit's script. */
const script: Strategy = (redis, keys, token) => ({
  canCommit: Promise.resolve(true),
  commit: (commit) => commitByScript(redis, keys, commit, token),
});

/**
 * Locks before reading. What commits contend for is the shop's head, which each of them replaces, so finer
 * locks would let no more of them through. The commit checks the token and the head: a holder that outlives
 * its lease, or a writer that ignores the lock, costs a retry and nothing else.
 */
const lock: Strategy = (redis, keys, token) => ({
  canCommit: redis.set(keys.lock, token, 'PX', LEASE_MS, 'NX').then((reply) => reply === 'OK'),
  async commit(commit) {
    const outcome = await commitByScript(redis, keys, commit, token, token);
    if (outcome !== 'committed') await releaseLease(redis, keys.lock, token);
    return outcome;
  },
});

/** The first key whose type would make one of these writes fail, if any. */
async function findWrongType(redis: Redis, writes: Write[]): Promise<string | null> {
  if (writes.length === 0) return null;
  const keys = writes.flatMap((write) => write.keys);
  const probes = writes.flatMap((write) => write.keys.map(() => PROBE[write.command]));
  return evalInBulk(redis, CHECK_TYPES, keys, probes);
}

/** Says whether EXEC ran, which it does not if a watched key has changed. */
async function multiExec(redis: Redis, commands: [name: string, args: Argument[]][]): Promise<boolean> {
  const all = [['multi', []], ...commands, ['exec', []]] satisfies typeof commands;
  const replies = await Promise.all(all.map(([name, args]) => callInBulk(redis, name, args)));
  const results = replies.at(-1) as unknown[] | null;
  const error = results?.find((result) => result instanceof Error);
  if (error) throw error;
  return results !== null;
}

function commandsOf({ command, keys, args }: Write): [string, Argument[]][] {
  if (args instanceof Encoded) return [[command, [keys[0]!, args]]];
  const width = args.length / keys.length;
  return keys.map((key, i) => [command, [key].concat(args.slice(i * width, (i + 1) * width))]);
}

/**
 * Watches the head, and writes with MULTI and EXEC. The keys to be written are watched as well while their
 * types are checked, because a command that fails inside EXEC does not undo the others.
 */
const watch: Strategy = (redis, keys, token) => {
  let objection: Exclude<CommitOutcome, 'committed'> | undefined = 'lost';
  return {
    canCommit: redis.watch(keys.head).then(() => true),

    async check({ head, writes }) {
      const watched = [keys.turn, ...new Set(writes.flatMap((write) => write.keys))];
      const [, [storedHead, turn], wrongTypeKey] = await Promise.all([
        callInBulk(redis, 'watch', watched),
        redis.mget(keys.head, keys.turn),
        findWrongType(redis, writes),
      ]);
      // A transaction that follows another is loaded before its WATCH, so the head is compared as well.
      if ((storedHead ?? '') !== head || (turn !== null && turn !== token)) return;
      objection = wrongTypeKey === null ? undefined : { wrongTypeKey };
    },

    async commit({ nextHead, writes }) {
      if (objection) return redis.unwatch().then(() => objection!);
      const applied = await multiExec(redis, [
        ['set', [keys.head, nextHead]],
        ...writes.flatMap(commandsOf),
        ['del', [keys.turn]],
      ]);
      return applied ? 'committed' : 'lost';
    },
  };
};

export const strategies: Record<StrategyName, Strategy> = { script, watch, lock };
