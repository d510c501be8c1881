import type { Client } from 'pg';

/**
 * There is no rollback, because any failure ends the connection. The server ends it too if this process freezes,
 * or the locks would keep the next process out.
 */
export async function transaction(client: Client, work: () => Promise<unknown>): Promise<void> {
  await client.query("begin isolation level read committed; set local idle_in_transaction_session_timeout = '10s'");
  await work();
  await client.query('commit');
}
