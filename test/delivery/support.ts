import { once } from 'node:events';
import { cp, rm } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { pino } from 'pino';
import { Webhook } from 'standardwebhooks';
import { postgresFolder } from '../../scripts/postgres-server.js';
import { usersOf } from '../../src/contract/events.js';
import { freePort } from '../../src/local/free-port.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { mirrorInto } from '../../src/server/delivery/mirror/mirror.js';
import { ShopFollowers } from '../../src/server/delivery/shop-followers.js';
import { listFollowers } from '../../src/store/followers.js';
import { afterwards, own } from '../faults/rig.js';
import { allEvents } from '../support/commerce.js';
import { onlyWith } from '../support/programs.js';
import { openShop, until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { justNow, stockade } from '../upkeep/fixtures.js';

export const withPostgres = (block) => onlyWith(block, postgresFolder(), 'PostgreSQL');

/** Runs a shop's followers in this process, as a worker does. */
export function follow(shop, postgresUrl?) {
  const logged = [];
  const log = pino({}, { write: (line) => logged.push(line) });
  const followers = new ShopFollowers(shop.target, shop.link, postgresUrl && mirrorInto(postgresUrl), log);
  shop.activity.on('commit', () => followers.wake());
  followers.start();
  afterwards(() => followers.close());
  return { close: () => followers.close(), output: () => logged.join('') };
}

/** Waits until the shop has followers and each passes the check, and gives the first. */
export const untilFollowers = (shop, check) =>
  until(async () => {
    const followers = await listFollowers(shop.redis, shop.keys).catch(() => []);
    return followers.every(check) && followers[0];
  });

export const caughtUp = (shop) => untilFollowers(shop, ({ lag, state }) => lag === 0 && state === 'running');

/** Prunes all that may go, once no job is left that would keep a record. */
export async function prune(shop, options?) {
  await until(async () => (await shop.queue.getJobCountByTypes('wait', 'active')) === 0);
  return pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true, ...options });
}

/** Runs a command that must succeed, and gives its report. */
export async function reportOf(shop, ...args) {
  const { code, stdout, stderr } = await stockade(shop, ...args, '--json');
  expect([code, stderr]).toEqual([0, '']);
  return JSON.parse(stdout);
}

/** A shop on a Redis of its own. `backUp` gives a function that puts Redis back to how it is then. */
export async function restorableShop() {
  const { env, nodes } = await own(startSingle());
  const shop = await own(openShop({ url: env.REDIS_URL }));
  shop.redis.on('error', () => undefined);
  shop.queue.on('error', () => undefined);
  const [live, saved] = ['appendonlydir', 'saved'].map((name) => join(nodes[0].dir, name));
  async function backUp() {
    await cp(live, saved, { recursive: true });
    return async () => {
      await nodes[0].kill();
      await rm(live, { recursive: true });
      await cp(saved, live, { recursive: true });
      await nodes[0].start();
    };
  }
  return { shop, backUp };
}

/** An endpoint on loopback. `answer` gives the status for a request, and may set headers or never resolve. */
export async function startReceiver(answer: (request, response) => unknown = () => 204, tls?) {
  const port = await freePort();
  const server = (tls ? https : http).createServer({ ...tls }, (incoming, response) => {
    let body = '';
    incoming.setEncoding('utf8').on('data', (chunk) => (body += chunk));
    incoming.on('end', async () => {
      const { headers, url } = incoming;
      const request = { id: headers['webhook-id'], headers, url, body, ...JSON.parse(body), at: performance.now() };
      receiver.requests.push(request);
      const status = await receiver.answer(request, response);
      if (status < 300) receiver.taken.push(request);
      response.writeHead(status).end();
    });
  });
  const receiver = {
    url: tls ? `https://localhost:${port}` : `http://127.0.0.1:${port}`,
    answer,
    requests: [],
    /** The requests that it answered with success. */
    taken: [],
    /** The events in those, as a receiver has them that drops repeats by `webhook-id`. */
    events: () => [...new Map(receiver.taken.map(({ id, data }) => [id, data])).values()].flat(),
    start: () => once(server.listen(port, '127.0.0.1'), 'listening'),
    /** Cuts the requests that are under way. */
    stop() {
      server.close().closeAllConnections();
    },
  };
  await receiver.start();
  return own(receiver);
}

export const addWebhook = async (shop, name, url, ...options) =>
  (await reportOf(shop, 'webhooks', 'add', name, '--url', url, ...options)).secret;

/** Throws unless the specification's own library accepts the request. */
export const verify = (secret, { body, headers }) => new Webhook(secret).verify(body, headers);

export const byNumber = (events) => events.toSorted((a, b) => parseInt(a.cursor) - parseInt(b.cursor));

export function expectInOrderForEach(events) {
  const last = new Map();
  const late = events.filter((event) =>
    [...usersOf(event), ...(event.order ? [`\t${event.order.orderId}`] : [])].some((key) => {
      const before = last.get(key);
      last.set(key, parseInt(event.cursor));
      return before > last.get(key);
    }),
  );
  expect(late).toEqual([]);
}

export const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

/** A row as the client would show it. */
export const viewOf = (row) =>
  Object.fromEntries(
    Object.entries(row)
      .filter(([name, value]) => value !== null && !(name === 'fulfilled' && value === 0))
      .map(([name, value]) => [camelCase(name), name.endsWith('_at') ? new Date(value).toISOString() : value]),
  );

/** The mirror's orders with their lines, by id. */
export async function mirroredOrders(postgres, shop, database?) {
  const rows = await postgres.query(
    `select to_jsonb(orders) - 'shop' - 'event_number' - 'confirmed_at' as "order",
       (select jsonb_agg(to_jsonb(lines) - 'shop' - 'order_id' - 'line' order by line)
        from stockade.order_lines lines where (shop, order_id) = (orders.shop, orders.order_id)) as lines
     from stockade.orders where shop = $1`,
    [shop.name],
    database,
  );
  const byId = new Map(rows.map(({ order }) => [order.order_id, order]));
  const paidFor = (order) => order && (order.payment_amount ?? paidFor(byId.get(order.from_order_id)));
  return new Map(
    rows.map(({ order, lines }) => {
      const { paymentRef: ref, paymentAmount, ...view } = viewOf(order);
      const payment = ref && { ref, amount: paymentAmount ?? paidFor(order) };
      return [view.orderId, { ...view, ...(payment && { payment }), lines: lines.map(viewOf) }];
    }),
  );
}

export async function mirroredEvents(postgres, shop, database?) {
  const sql = 'select data from stockade.events where shop = $1 order by number';
  return (await postgres.query(sql, [shop.name], database)).map(({ data }) => data);
}

/** Expects the tables to hold the journal's events and every order that those name, as Redis has them. */
export async function expectMirrored(postgres, shop, database?) {
  await caughtUp(shop);
  const events = await allEvents(shop.client);
  expect(await mirroredEvents(postgres, shop, database)).toEqual(events);
  const ids = new Set(events.flatMap(({ order }) => order?.orderId ?? []));
  // Only reads have a waiting order's position.
  const read = async (id) => [id, { ...(await shop.client.order(id)), position: undefined }];
  const orders = await Promise.all([...ids].map(read));
  expect(await mirroredOrders(postgres, shop, database)).toEqual(new Map(orders));
}
