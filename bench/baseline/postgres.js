import { readFileSync } from 'node:fs';
import pg from 'pg';
import { startPostgres } from '../../test/support/postgres.js';
import { times } from '../commands.js';

const SCHEMA = readFileSync(new URL('checkout.sql', import.meta.url), 'utf8');
/** Every statement looks up one key, in tables that are small or empty when it is planned. */
const PLANNER = '-c enable_seqscan=off -c plan_cache_mode=force_generic_plan';

const calls = {
  'place-order'({ userId, lines, holdMs, metadata = {} }) {
    const sorted = lines.toSorted((x, y) => (x.saleId < y.saleId ? -1 : 1));
    return [
      'select place_order($1, $2, $3, $4, $5, $6, $7)',
      [userId, sorted.map((line) => line.saleId), sorted.map((line) => line.quantity), holdMs, metadata],
    ];
  },
  'confirm-order': ({ orderId, metadata = {} }) => ['select confirm_order($1, $2, $3, $4)', [orderId, metadata]],
};

const setUp = {
  'create-user': `insert into users select "userId", funds from json_to_recordset($1) as _ ("userId" text, funds bigint)`,
  'create-quota': `insert into quotas select "quotaId", stock from json_to_recordset($1) as _ ("quotaId" text, stock bigint)`,
  'create-sale': `insert into sales
    select "saleId", stock, "perUserLimit", price, payment, "startsAt", "endsAt", false, "quotaIds"[1]
    from json_to_recordset($1) as _ ("saleId" text, stock bigint, "perUserLimit" int, price bigint, payment text,
      "startsAt" timestamptz, "endsAt" timestamptz, "quotaIds" text[])`,
};

const TOTALS = `
  select 'available in sale ' || id, available from sales
  union all select 'available in quota ' || id, available from quotas
  union all select 'counted toward the limit of ' || sale_id, sum(quantity) from units group by sale_id
  union all select 'funds', sum(funds) from users
  union all select state || ' orders', count(*) from orders group by state
  union all select 'deadlines', count(expires_at) from orders
  union all select 'results', count(*) from results`;

/**
 * Decides each command with one prepared call of a stored function, in a transaction of its own. The server's
 * defaults sync each commit before it is answered.
 */
export async function functionPerCommand({ connections, pipeline }) {
  const postgres = await startPostgres();
  await postgres.query(SCHEMA);
  const pool = times(connections, () => new pg.Client({ connectionString: postgres.url, options: PLANNER, pipeline }));
  await Promise.all(pool.map((client) => client.connect()));
  const rowsOf = async (text) => (await pool[0].query({ text, rowMode: 'array' })).rows;

  return {
    senders: pool.map((client) => async (command) => {
      const [text, more] = calls[command.type](command);
      const values = [command.id, JSON.stringify(command), ...more];
      const { rows } = await client.query({ name: command.type, text, values, rowMode: 'array' });
      return JSON.parse(rows[0][0]);
    }),
    async write(commands) {
      for (const [type, sql] of Object.entries(setUp)) {
        await pool[0].query(sql, [JSON.stringify(commands.filter((command) => command.type === type))]);
      }
      await pool[0].query('vacuum analyze users, quotas, sales');
    },
    journal: async () => (await rowsOf('select command from journal')).map(([json]) => JSON.parse(json)),
    totals: () => rowsOf(TOTALS),
    async close() {
      await Promise.all(pool.map((client) => client.end()));
      await postgres.stop();
    },
  };
}
