import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadsService } from '../../src/server/api/reads.service.js';
import { Caller } from '../../src/server/http/caller.js';
import { Drain } from '../../src/server/http/drain.js';
import { refuseEarly } from '../../src/server/http/early-refusals.js';
import { COMMAND_ROUTE, createServer } from '../../src/server/http/fastify.js';
import { boundUnsent } from '../../src/server/http/unsent.js';
import { openShop, until } from '../support/shop.js';
import { firstAnswer, head, openSocket } from './requests.js';

/** More than the kernel buffers for a caller that does not read. */
const LARGE = 'x'.repeat(16 * 1024 * 1024);

let drain, url;
const sockets = [];

async function serve(addRoutes, receiveWithinMs) {
  const server = createServer(receiveWithinMs);
  drain = new Drain({ fastify: server });
  refuseEarly(server, drain, 'api');
  addRoutes(server);
  url = await server.listen({ port: 0, host: '127.0.0.1' });
  return server;
}

async function open(text) {
  const socket = await openSocket(url, text);
  sockets.push(socket);
  return socket;
}

async function readAll(socket) {
  let text = '';
  for await (const chunk of socket) text += chunk;
  return text;
}

afterEach(() => {
  for (const socket of sockets.splice(0)) socket.destroy();
  return drain.onModuleDestroy();
});

test('a slow body gets 408, and a connection that has yet to send anything is kept', async () => {
  await serve((server) => server.post('/', () => 'ok'), 300);
  const unused = await open();
  const slow = head('POST /', { 'content-type': 'application/json', 'content-length': 9 }) + '{';
  expect(await firstAnswer(url, slow)).toMatch(/^HTTP\/1.1 408.*within 300 ms/s);
  unused.write(slow);
  expect(await readAll(unused)).toMatch(/^HTTP\/1.1 408/);

  const late = await open();
  await firstAnswer(url, slow);
  late.write(head('POST /', { connection: 'close' }));
  expect(await readAll(late)).toMatch(/^HTTP\/1.1 200/);
}, 15_000);

test('an idle connection outlasts any that a load balancer keeps', async () => {
  await serve((server) => server.get('/', () => 'ok'));
  const [, seconds] = /keep-alive: timeout=(\d+)/i.exec(await firstAnswer(url, head('GET /')));
  expect(Number(seconds)).toBeGreaterThan(4_000);
});

describe('pipelined requests', () => {
  let begun, received, release;
  beforeEach(async () => {
    [begun, received] = [[], 0];
    const released = new Promise((resolve) => (release = resolve));
    const server = await serve((server) => {
      server.get('/large', () => (begun.push('large'), LARGE));
      server.get('/held', () => (begun.push('held'), released));
      server.post(COMMAND_ROUTE, ({ params }) => (begun.push(params.type), released));
    });
    server.server.on('request', () => received++);
  });
  const command = (type, headers) => head(`POST /v1/shops/main/commands/${type}`, headers);

  test('are not begun while an earlier answer is unread, or once their caller has gone', async () => {
    const socket = await open(head('GET /large').repeat(20));
    await until(() => received === 20);
    socket.destroy();
    await drain.onModuleDestroy();
    expect(begun).toEqual(['large']);
  });

  test('begin in order, and only lone commands run together', async () => {
    const socket = await open(command('a') + command('b') + head('GET /held') + command('c', { connection: 'close' }));
    await until(() => received === 4);
    expect(begun).toEqual(['a', 'b']);
    release('ok');
    expect((await readAll(socket)).match(/HTTP\/1.1 200/g)).toHaveLength(4);
    expect(begun).toEqual(['a', 'b', 'held', 'c']);
  });

  test('are refused past a number, and then no longer read', async () => {
    const socket = await open(command('a').repeat(6_000) + command('z', { connection: 'close' }));
    await until(() => received > 1_025);
    await sleep(100);
    expect(begun).toHaveLength(129);
    expect(received).toBeLessThan(6_000);
    release('ok');
    const statuses = (await readAll(socket)).match(/(?<=HTTP\/1.1 )\d+/g);
    expect([statuses.length, statuses.indexOf('503')]).toEqual([6_001, 1_025]);
    expect(statuses.filter((status) => status === '200')).toHaveLength(begun.length);
  });
});

test.each([
  ['refused while slow callers hold the memory', 60_000, 503, 0],
  ['sent once a stalled caller is cut off', 0, 200, 1],
])('a large answer is %s', async (_, stalledAfterMs, status, cut) => {
  const responses = [];
  await serve((server) => {
    boundUnsent(server, 2 * LARGE.length, stalledAfterMs);
    server.get('/large', (_, reply) => (responses.push(reply.raw), LARGE));
    server.get('/small', () => 'ok');
  });
  for (const count of [1, 2]) {
    await open(head('GET /large'));
    await until(() => responses.length === count);
  }
  const third = await open(head('GET /large'));
  expect((await once(third, 'data'))[0].slice(0, 12)).toBe(`HTTP/1.1 ${status}`);
  expect(responses.slice(0, 2).filter(({ destroyed }) => destroyed)).toHaveLength(cut);
  expect(await firstAnswer(url, head('GET /small'))).toMatch(/^HTTP\/1.1 200/);

  for (const socket of sockets) socket.destroy();
  await until(async () => (await firstAnswer(url, head('GET /large'))).startsWith('HTTP/1.1 200'));
});

test('a crowd reads a few pages at a time, and its long polls end when it has gone', async () => {
  const shop = await openShop({ strategies: [] });
  try {
    let [reading, most] = [0, 0];
    const events = shop.client.events.bind(shop.client);
    shop.client.events = (query) => {
      if (query.waitMs) return events(query);
      most = Math.max(most, ++reading);
      return events(query).finally(() => reading--);
    };
    await serve((server) => {
      const main = { name: 'main', client: shop.client };
      const reads = new ReadsService({ each: (make) => new Map([['main', make(main)]]) }, drain);
      server.get('/events', (request, reply) => {
        request.caller = new Caller(['read']);
        return reads.list(main, 'events', { waitMs: 60_000 }, reply);
      });
    });
    const crowd = await Promise.all(Array.from({ length: 40 }, () => open()));
    for (const socket of crowd) socket.write(head('GET /events'));
    await until(() => drain.onClosing.size === 40);
    expect(most).toBeLessThanOrEqual(16);
    for (const socket of crowd) socket.destroy();
    await until(() => drain.onClosing.size === 0);
  } finally {
    await shop.close();
  }
});
