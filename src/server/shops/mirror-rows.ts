import pg from 'pg';
import { messageOf } from '../../contract/errors.js';
import { TIMEOUT_MS, transaction } from '../../postgres/transaction.js';
import { mirrorInto } from '../delivery/mirror/mirror.js';

const CONNECT_MS = 5_000;
/** The cursor comes first: every writer locks it, and none can write without it. */
const TABLES = ['cursors', 'events', 'order_lines', 'refunds', 'orders', 'sales'];

/** Deletes a shop's rows from the mirror. False if its mirror is at a `target` other than this database. */
export async function deleteMirrored(url: string, shop: string, target: string | undefined): Promise<boolean> {
  if (target !== undefined && target !== mirrorInto(url).target) return false;
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: CONNECT_MS });
  // The statement under way fails too.
  client.on('error', () => undefined);
  try {
    await client.connect();
    await transaction(client, TIMEOUT_MS.long, async (query) => {
      // Another process may be deleting the same rows.
      await query('set local lock_timeout = 0');
      for (const table of TABLES.map((name) => `stockade.${name}`)) {
        const exists = await query('select where to_regclass($1) is not null', [table]);
        if (exists.length > 0) await query(`delete from ${table} where shop = $1`, [shop]);
      }
    });
    return true;
  } catch (cause) {
    throw new Error(`PostgreSQL: ${messageOf(cause)}`, { cause });
  } finally {
    void client.end();
  }
}
