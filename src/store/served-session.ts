import type { Connection } from '../redis/connection.js';
import { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';
import { requireServed } from './served.js';

/** Lends a connection of its own to an operator's task, which ends with an error if the connection does. */
export async function withServedShop<T>(
  target: RedisTarget,
  shop: string,
  use: (redis: Connection, session: Session) => Promise<T>,
) {
  const session = await Session.open(target, shop);
  try {
    await requireServed(session.redis, shop);
    return await use(session.redis, session);
  } finally {
    session.close();
  }
}
