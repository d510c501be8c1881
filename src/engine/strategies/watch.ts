import { together } from '../../redis/session.js';
import { findWrongType } from '../check-types.js';
import type { Strategy } from './strategy.js';

/**
 * Watches the head before reading, and writes with MULTI and EXEC. The keys to be written are watched as
 * well while their types are checked, because a command that fails inside EXEC does not undo the others.
 */
export const watch: Strategy = (redis, keys, token) => ({
  standing: redis.watch(keys.head).then(() => true),

  async commit({ nextHead, writes }) {
    const written = new Set(writes.flatMap((write) => write.keys));
    const [, turn, wrongTypeKey] = await together(redis, () =>
      Promise.all([redis.watch(keys.turn, ...written), redis.get(keys.turn), findWrongType(redis, writes)]),
    );
    const othersTurn = turn !== null && turn !== token;
    if (othersTurn || wrongTypeKey !== null) {
      // An empty EXEC ends the watch, and tells whether the reads that led to the bad key still held.
      const held = await redis.multi().exec();
      return othersTurn || !held || wrongTypeKey === null ? 'lost' : { wrongTypeKey };
    }

    const multi = redis.multi().set(keys.head, nextHead);
    for (const { command, keys: writeKeys, args } of writes) {
      const width = args.length / writeKeys.length;
      writeKeys.forEach((key, i) => multi.call(command, key, ...args.slice(i * width, (i + 1) * width)));
    }
    if (turn !== null) multi.del(keys.turn);
    const replies = await multi.exec();
    const error = replies?.find(([failed]) => failed)?.[0];
    if (error) throw error;
    return replies ? 'committed' : 'lost';
  },
});
