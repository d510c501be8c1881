import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { commandTypes } from '../../src/contract/commands.js';
import { startTestService } from '../../src/local/test-service.js';
import { basic, bearer, callerOf, expectProblem } from '../http/requests.js';
import { keysAt, preloading } from './support.js';

const SCOPES = ['read', 'order', 'trade', 'mint', 'manage'];
/** Written out, and not taken from the declarations. Any other command is `manage`. */
const GRANTS = {
  order: ['place-order', 'amend-order', 'confirm-order', 'extend-hold', 'cancel-order', 'update-order', 'fulfil-order'],
  trade: [
    'list-item',
    'cancel-listing',
    'purchase-item',
    'purchase-cheapest',
    'place-offer',
    'cancel-offer',
    'transfer',
    'transfer-item',
    'transfer-order',
  ],
  mint: ['create-user', 'create-asset', 'deposit', 'withdraw', 'grant-item', 'revoke-item'],
};
const scopeOf = (type) => Object.keys(GRANTS).find((scope) => GRANTS[scope].includes(type)) ?? 'manage';
const OPEN = /^\/(healthz|readyz|openapi\.json|docs|)(\/|$)/;
const OTHER = 'hidden-shop';

let service, folder, call, post, send, holders, attempts;

/** Each way to use a route, and the scopes that it needs. The commands lack their fields, and so change nothing. */
function attemptsAt(method, route) {
  const at = (type) =>
    route
      .replace(':shop', 'main')
      .replace(':type', type)
      .replace(/:\w+|\*/g, 'x');
  if (route === '/admin/queues/api/redis/stats') return [{ method, route, path: route, needs: ['what no key has'] }];
  if (/^\/v1\/shops(\/:shop)?$|^\/admin\/api\/shop-list/.test(route)) {
    const path = route.replace(':shop', 'no-such-shop');
    return [{ method, route, path, body: method === 'POST' ? {} : undefined, needs: ['the main key'] }];
  }
  if (method === 'GET' || method === 'HEAD') return [{ method, route, path: at(), needs: ['read'] }];
  const toLogIn = route.startsWith('/v1/') ? [] : ['read'];
  if (route.startsWith('/admin/queues')) return [{ method, route, path: at(), body: {}, needs: toLogIn }];
  if (!/\/(commands(\/:type)?|dry-runs)$/.test(route))
    return [{ method, route, path: at(), body: {}, needs: [...toLogIn, 'manage'] }];
  const isBatch = route.startsWith('/v1/') && route.endsWith('/commands');
  return commandTypes
    .filter((type) => type !== 'transaction')
    .map((type) => {
      const body = isBatch ? { commands: [{ type }] } : { type };
      return { method, route, path: at(type), body, needs: [...toLogIn, scopeOf(type)] };
    });
}

const attempt = ({ method, path, body }, headers) =>
  call(path, { method, key: null, headers, body: body && JSON.stringify(body), redirect: 'manual' });
const keyWith = (...scopes) => holders.find((holder) => holder.scopes.join() === scopes.join()).key;

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), 'stockade-routes-'));
  const settings = { NODE_OPTIONS: preloading('print-routes.js'), ROUTES_FILE: join(folder, 'routes') };
  service = await startTestService({ shops: ['main', OTHER], settings });
  ({ call, post, send } = callerOf(service));
  const routes = [...new Set(readFileSync(settings.ROUTES_FILE, 'utf8').trim().split('\n'))];
  attempts = routes.flatMap((line) => attemptsAt(...line.split(' '))).filter(({ route }) => !OPEN.test(route));

  const sets = SCOPES.flatMap((scope) => [[scope], SCOPES.filter((other) => other !== scope)]);
  const { create } = keysAt(service.redisUrl);
  const named = [...sets, SCOPES].map(async (scopes) => ({ scopes, key: await create(scopes.join('+'), scopes) }));
  holders = [
    ...(await Promise.all(named)),
    { scopes: [...SCOPES, 'the main key'], key: service.apiKey },
    { scopes: ['read'], key: service.readKey },
  ];
});
afterAll(async () => {
  await service?.stop();
  rmSync(folder, { recursive: true });
});

test('every route admits exactly the keys that have its scopes', async () => {
  const routes = attempts.map(({ route }) => route);
  expect(routes).toEqual(expect.arrayContaining(['/metrics', '/v1/shops/:shop/events', '/admin/queues/api/queues']));

  const wrong = [];
  for (const tried of attempts) {
    const checks = [...holders, { scopes: [] }].map(async ({ scopes, key }) => {
      const { status } = await attempt(tried, key && bearer(key));
      const expected = !key ? 401 : tried.needs.every((scope) => scopes.includes(scope)) ? 'admitted' : 403;
      const got = status === 401 || status === 403 ? status : 'admitted';
      if (got !== expected)
        wrong.push(`${tried.method} ${tried.path} ${JSON.stringify(tried.body)} by ${scopes}: ${status}`);
    });
    await Promise.all(checks);
  }
  expect(wrong).toEqual([]);
});

test("a key gets the same refusal from another shop's routes as from those of no shop", async () => {
  const headers = bearer(keyWith(...SCOPES));
  const byRoute = new Map(attempts.map((tried) => [tried.method + tried.route, tried]));
  for (const tried of [...byRoute.values()].filter(({ route }) => route.includes(':shop'))) {
    const [other, none] = await Promise.all(
      [OTHER, 'no-such-shop'].map((shop) => attempt({ ...tried, path: tried.path.replace('main', shop) }, headers)),
    );
    expect([tried.route, other.status, other.text]).toEqual([tried.route, 403, none.text]);
  }
});

test('a key that may not read gets the codes that it has issued, and none by confirming again', async () => {
  const [key, reader] = [keyWith('order'), service.apiKey];
  await send('create-sale', { saleId: 'keys', kind: 'codes' });
  await send('add-codes', { saleId: 'keys', codes: ['SECRET'] });
  await send('place-order', { id: 'bought', userId: 'ada', lines: [{ saleId: 'keys', quantity: 1 }], holdMs: 600_000 });
  const confirm = { type: 'confirm-order', orderId: 'bought' };
  for (const replayed of [undefined, true]) {
    const { body } = await send('confirm-order', { ...confirm, id: 'paid' }, { key });
    expect([body.codes, body.replayed]).toEqual([['SECRET'], replayed]);
  }

  await send('confirm-order', { ...confirm, id: 'later' }, { key, headers: { prefer: 'respond-async' } });
  expect((await call('results/later', { key })).status).toBe(403);
  const wrapped = { type: 'transaction', commands: [confirm] };
  const requests = [
    ['commands/confirm-order', { ...confirm, id: 'alone' }],
    ['commands/confirm-order', { ...confirm, id: 'later' }],
    ['commands/transaction', { ...wrapped, id: 'step' }],
    ['commands', { commands: [confirm, wrapped].map((command, i) => ({ ...command, id: `batch ${i}` })) }],
  ];
  for (const [path, body] of requests) {
    const answers = [];
    for (const each of [key, reader, key]) answers.push(await post(path, body, { key: each }));
    expect(answers.map(({ text }) => text.includes('SECRET'))).toEqual([false, true, false]);
    for (const { text } of answers) expect(text).toContain('"orderState":"confirmed"');
  }
});

test('a dry run tells a key that may not read only its result, and no query makes one of a real command', async () => {
  await send('create-user', { userId: 'saver', funds: 1 });
  const deposit = { type: 'deposit', id: 'what-if', userId: 'saver', amount: 2 };
  const result = { id: 'what-if', type: 'deposit', status: 'accepted', userId: 'saver', funds: 3 };
  const [blind, whole] = await Promise.all(
    [keyWith('mint'), service.apiKey].map((key) => post('dry-runs', deposit, { key })),
  );
  expect(blind.body).toEqual({ dryRun: true, result, random: false });
  expect(whole.body).toMatchObject({ result, complete: true, effects: { money: [{ toWallets: 2 }] } });
  expectProblem(await post('dry-runs', { ...deposit, amount: -1 }), 400, 'invalid', /amount/);
  expectProblem(await post('commands/deposit?dryRun=true', deposit), 400, 'invalid', /dry-runs/);
  expect((await call('users/saver')).body.funds).toBe(1);
});

test('no route names another shop to a key', async () => {
  await callerOf(service, OTHER).send('create-user', { userId: 'hidden-user' });
  const paths = attempts.filter(({ method }) => method === 'GET').map(({ path }) => path);
  const queue = encodeURIComponent(`stockade-{${OTHER}}`);
  const ofBoard = [`/admin/queues/api/queues?activeQueue=${queue}&status=completed`];
  async function telling(key) {
    const answers = await Promise.all(
      [...paths, ...ofBoard, '/openapi.json', '/readyz'].map((path) => call(path, { key })),
    );
    return answers.filter(({ text }) => /hidden-(shop|user)/.test(text)).map(({ url }) => new URL(url).pathname);
  }
  expect(await telling(service.readKey)).toEqual(expect.arrayContaining(['/metrics', '/admin/queues/api/queues']));
  expect(await telling(keyWith(...SCOPES))).toEqual([]);
});

test("no route that writes takes a browser's password from another site", async () => {
  const forged = [
    { 'content-type': 'text/plain' },
    { 'content-type': 'text/plain; application/json', 'sec-fetch-site': 'same-origin' },
    { 'content-type': 'application/x-www-form-urlencoded' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
  ];
  const writes = new Map(attempts.filter(({ body }) => body).map((tried) => [tried.method + tried.route, tried]));
  for (const tried of writes.values()) {
    const asBrowser = (headers) => attempt(tried, { ...basic(service.apiKey), ...headers });
    const ofApi = tried.route.startsWith('/v1/');
    for (const headers of forged)
      expect([tried.route, (await asBrowser(headers)).status]).toEqual([tried.route, ofApi ? 401 : 403]);
    if (!ofApi) expect((await asBrowser({ 'sec-fetch-site': 'same-origin' })).status).not.toBe(403);

    const asked = { origin: 'http://127.0.0.1:1', 'access-control-request-method': tried.method };
    const preflight = await call(tried.path, { method: 'OPTIONS', key: null, headers: asked });
    expect(preflight.headers.get('access-control-allow-origin')).toBeNull();
  }
});

test('a batch or a transaction needs the scopes of all its parts, and does nothing without them', async () => {
  const steps = (userId) => [
    { type: 'create-user', userId },
    { type: 'create-sale', saleId: userId, stock: 1 },
  ];
  const transaction = (id) => ({ type: 'transaction', id, commands: steps(id) });
  const ways = {
    batch: (key) => post('commands', { commands: steps('batch').map((step) => ({ ...step, id: step.type })) }, { key }),
    transaction: (key) => send('transaction', transaction('transaction'), { key }),
    header: (key) =>
      post('commands/transaction', { commands: steps('header') }, { key, headers: { 'idempotency-key': 'header' } }),
    both: (key) => post('commands', { commands: [transaction('both')] }, { key }),
  };
  for (const [name, sendWith] of Object.entries(ways)) {
    for (const [has, lacks] of [
      ['mint', ['manage']],
      ['manage', ['mint']],
      ['order', ['mint', 'manage']],
    ]) {
      const refused = await sendWith(keyWith(has));
      expectProblem(refused, 403, 'forbidden');
      expect(refused.body.missingScopes).toEqual(lacks);
    }
    expect([await service.client.user(name), await service.client.sale(name)]).toEqual([null, null]);
    expect((await sendWith(keyWith('read', 'trade', 'mint', 'manage'))).status).toBe(200);
    expect(await service.client.sale(name)).toMatchObject({ stock: 1 });
  }
  const minting = { commands: [{ type: 'create-user', userId: 'by-mint-alone' }] };
  expect((await send('transaction', minting, { key: keyWith('mint') })).status).toBe(200);
  for (const commands of [undefined, 'x', [null], [{ type: 'constructor' }]]) {
    expectProblem(await send('transaction', { commands }, { key: keyWith('mint') }), 400, 'invalid');
  }
});

test("neither a replay nor a conflict shows a result beyond the key's scopes", async () => {
  const first = { id: 'minted', userId: 'rich', funds: 987654 };
  await send('create-user', first);
  const key = keyWith('order');
  const answers = [
    await send('create-user', first, { key }),
    await call('results/minted', { key }),
    await send('cancel-order', { id: 'minted', orderId: 'minted' }, { key }),
  ];
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 422]);
  expect(answers.map(({ text }) => text).join()).not.toMatch(/rich|987654|create-user/);
});
