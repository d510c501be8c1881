import type { ClientBase } from 'pg';

/** For each statement. One that may touch a whole table is `long`. */
export const TIMEOUT_MS = { usual: 30_000, long: 60 * 60 * 1000 };
const LOCK_TIMEOUT_MS = 5_000;
/** The client gives up after the server, and so only on a server that has gone silent. */
export const CLIENT_GRACE_MS = 5_000;

export type Query = <Row extends object>(text: string, values?: unknown[]) => Promise<Row[]>;

/**
 * Every statement runs in one of these, for its time-outs. They must be the server's, which goes on waiting for a
 * lock after its client has left. They are local because a pooler refuses them as start-up parameters, and would
 * pass a session's settings on to other programs.
 *
 * There is no rollback, because any failure ends the connection. The server ends it too if this process freezes,
 * or the locks would keep the next process out.
 */
export async function transaction<T>(
  client: ClientBase,
  timeoutMs: number,
  work: (query: Query) => Promise<T>,
  settings = '',
): Promise<T> {
  await client.query(`
    begin isolation level read committed;
    set local statement_timeout = ${timeoutMs};
    set local lock_timeout = ${LOCK_TIMEOUT_MS};
    set local idle_in_transaction_session_timeout = '10s';
    ${settings}`);
  const query: Query = async <Row extends object>(text: string, values?: unknown[]) => {
    const config = { text, values, query_timeout: timeoutMs + CLIENT_GRACE_MS };
    return (await client.query<Row>(config)).rows;
  };
  const result = await work(query);
  // It waits for the disk and any synchronous replica, for longer the more was written.
  await query('commit');
  return result;
}
