import type { Redis } from 'ioredis';
import { ArchiveDatabase } from '../archive/database.js';
import { Mover, Overtaken } from '../archive/mover.js';
import * as sql from '../archive/sql.js';
import { StockadeError } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import type { Engine } from '../engine/engine.js';
import { TIMEOUT_MS } from '../postgres/transaction.js';
import type { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';
import { readArchiveState } from '../store/archive/state.js';
import { withOwnEngine } from './own-engine.js';

/* What an operator does to an archive itself. Unlike reading it, that needs PostgreSQL. */

function databaseOf({ archive }: RedisTarget, shop: string): ArchiveDatabase {
  if (archive instanceof ArchiveDatabase) return archive;
  throw new StockadeError('invalid', `Shop "${shop}" has an archive, so this needs STOCKADE_ARCHIVE_URL`);
}

/** The shop's archive, once it is known to be there and to fit. Undefined if the shop has none. */
export async function findArchive(redis: Redis, target: RedisTarget, shop: string) {
  const state = await readArchiveState(redis, keysOf(shop));
  if (!state) return undefined;
  const database = databaseOf(target, shop);
  await database.check(state);
  return { state, database };
}

/**
 * Makes a move without rows, and then runs some work. No row that was read before that move can get into the archive
 * after it. If a worker gets in first, both are tried again.
 */
export async function afterOwnMove<T>(
  session: Session,
  engine: Engine,
  work: (mover: Mover, database: ArchiveDatabase) => Promise<T>,
): Promise<T | undefined> {
  for (;;) {
    const { database } = (await findArchive(session.redis, session.target, session.shop)) ?? {};
    if (!database) return undefined;
    try {
      const mover = (await Mover.open(session, engine, database, true))!;
      await mover.overtake();
      return await work(mover, database);
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
  }
}

/** Deletes every version that the shop no longer sees, and counts them. Undefined if it has no archive. */
export function compactArchive(target: RedisTarget, shop: string): Promise<number | undefined> {
  return withOwnEngine(target, shop, 'compaction', (_, engine, session) =>
    afterOwnMove(session, engine, ({ state }, database) =>
      database.run(async (query) => {
        const [move] = await query<{ shop: number }>(sql.MOVE, [state.tag]);
        const [versions] = await query<{ count: number }>(sql.COMPACT, [state.tag]);
        const [copies] = await query<{ count: number }>(sql.DELETE_SHOPS, [state.archiveId, move!.shop]);
        return versions!.count + copies!.count;
      }, TIMEOUT_MS.long),
    ),
  );
}
