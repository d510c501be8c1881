import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { z } from 'zod';
import { keysOf } from '../support/keys.js';
import { needing } from '../support/programs.js';
import { commands, commandTypes } from '../../src/contract/commands.js';
import { limits } from '../../src/contract/limits.js';
import { startTestService } from '../../src/local/test-service.js';
import { holdDelivery } from '../../src/store/delivery-hold.js';
import { afresh, changeFollower } from '../../src/store/followers.js';
import { until } from '../support/shop.js';
import { basic, bearer, callerOf, expectProblem, firstAnswer, head, locationOf } from './requests.js';

let service, call, post, send;

beforeAll(async () => {
  // The example of the `rows` read needs a table.
  const settings = { STOCKADE_PLUGINS: 'test/plugins/doors/shelf.js' };
  service = await startTestService({ shops: ['main', 'described', 'pruned', 'diverged'], settings });
  ({ call, post, send } = callerOf(service));
});
afterAll(() => service?.stop());

describe('a command', () => {
  test('is answered 200, 409, 400 or 422 by its result', async () => {
    const user = { id: 'first', userId: 'ada', funds: 9007199254740990 };
    const accepted = await send('create-user', user);
    expect(accepted).toMatchObject({ status: 200, body: { ...user, type: 'create-user', status: 'accepted' } });
    expect(await send('create-user', user)).toMatchObject({ status: 200, body: { ...accepted.body, replayed: true } });
    expect(await send('create-user', { userId: 'ada' })).toMatchObject({
      status: 409,
      body: { status: 'rejected', reason: 'user_exists' },
    });

    const conflict = await send('create-user', { ...user, funds: 1 });
    expectProblem(conflict, 422, 'id_conflict');
    expect(conflict.body).toMatchObject({ id: 'first', reason: 'id_conflict' });
    const invalid = await send('deposit', { userId: 'ada', amount: '5' });
    expectProblem(invalid, 400, 'invalid', /^amount must/);
    expect(invalid.body).toMatchObject({ reason: 'invalid', message: invalid.body.detail });
    expect((await call('users/ada')).body.funds).toBe(user.funds);
  });

  test('takes its id from Idempotency-Key, which must agree with the body', async () => {
    const create = (key, fields) =>
      post('commands/create-user', { userId: 'keyed', ...fields }, { headers: { 'idempotency-key': key } });
    expect((await create('42')).body).toMatchObject({ id: '42', status: 'accepted' });
    expect((await create('42', { id: 42 })).body.replayed).toBe(true);
    expect((await create(Buffer.from('clé').toString('latin1'))).body.id).toBe('clé');
    expectProblem(await create('\xff'), 400, 'invalid', /UTF-8/);
    expectProblem(await create('42', { id: '43' }), 400, 'invalid', /Idempotency-Key/);
    expectProblem(await post('commands/create-user', { userId: 'x' }), 400, 'invalid', /^id is required/);
  });

  test('is refused on Prefer: respond-async if its id has a result for other content', async () => {
    const headers = { prefer: 'respond-async' };
    await send('create-user', { id: 'async-twice', userId: 'async-twice', funds: 1 });
    const same = await send('create-user', { id: 'async-twice', userId: 'async-twice', funds: 1 }, { headers });
    const other = await send('create-user', { id: 'async-twice', userId: 'async-twice', funds: 2 }, { headers });
    expect([same.status, other.status]).toEqual([202, 422]);
    expect(other.body).toEqual(
      (await send('create-user', { id: 'async-twice', userId: 'async-twice', funds: 2 })).body,
    );
  });

  test('is only queued on Prefer: respond-async, unless it is malformed', async () => {
    const headers = { prefer: 'wait=5, respond-async' };
    const queued = await send('create-user', { id: 'later', userId: 'later' }, { headers });
    expect(queued).toMatchObject({ status: 202, body: { id: 'later', status: 'pending' } });
    await until(async () => (await call(locationOf(queued))).body.status === 'accepted');
    const invalid = await send('create-user', {}, { headers });
    expectProblem(invalid, 400, 'invalid', /userId/);
    expect(invalid.body.reason).toBe('invalid');
  });

  test('gets its own result among many at once, and the sale is not oversold', async () => {
    await send('create-sale', { saleId: 'rush', stock: 40 });
    const order = (_, i) => send('place-order', { id: `r${i}`, userId: i, lines: [{ saleId: 'rush', quantity: 1 }] });
    const answers = await Promise.all(Array.from({ length: 100 }, order));
    expect(answers.map(({ body }) => body.id)).toEqual(answers.map((_, i) => `r${i}`));
    expect(answers.map(({ status }) => status).sort()).toEqual([...Array(40).fill(200), ...Array(60).fill(409)]);
  });

  test('keeps __proto__ as a metadata key, and refuses it as a field', async () => {
    await send('create-sale', { saleId: 'proto', stock: 1 });
    const order = '"id":"proto","userId":"u","lines":[{"saleId":"proto","quantity":1}]';
    expectProblem(
      await post('commands/place-order', `{${order},"__proto__":{"holdMs":1}}`),
      400,
      'invalid',
      /__proto__/,
    );
    await post('commands/place-order', `{${order},"metadata":{"__proto__":"kept"}}`);
    expect((await call('orders/proto')).text).toContain('"metadata":{"__proto__":"kept"}');
  });
});

test('a batch is decided in order, and its commands fail one by one', async () => {
  const commands = [
    { type: 'create-user', id: 'b1', userId: 'batched' },
    { type: 'withdraw', id: 'b2', userId: 'batched', amount: 1 },
    { type: 'deposit', id: 'b3' },
    { type: 'deposit', id: 'b4', userId: 'batched', amount: 5 },
  ];
  const { status, body } = await post('commands', { commands });
  expect(status).toBe(200);
  expect(body.results.map((result) => result.reason ?? result.funds)).toEqual([0, 'insufficient_funds', 'invalid', 5]);
  expectProblem(await post('commands', { commands: Array(1001).fill({}) }), 400, 'invalid', /at most 1000/);
  expectProblem(await post('commands', '[]'), 400, 'invalid', /^the body must be an object/);
});

describe('reads', () => {
  const ids = ['a/b', '100%', '%2F', '?q=1#f', 'a+b c;d', '.', '..', '../x', '__proto__', '*', '😀'.repeat(128)];

  test.each(ids)('find the id %s', async (id) => {
    const queued = await send('create-user', { id, userId: id }, { headers: { prefer: 'respond-async' } });
    const location = locationOf(queued);
    await until(async () => (await call(location)).body.userId === id);
    expect((await call(location.replace('/results/', '/users/'))).body.userId).toBe(id);
    expect((await call(`users/?${new URLSearchParams({ id })}`)).body.userId).toBe(id);
    expect(
      await firstAnswer(
        service.url,
        head(`GET /v1/shops/main/users/${encodeURIComponent(id)}`, bearer(service.readKey)),
      ),
    ).toContain(`"userId":${JSON.stringify(id)}`);
  });

  test('page with cursors, and keep the leading zeros of an id', async () => {
    await send('create-sale', { saleId: 'paged', stock: 3 });
    for (const id of ['p1', 'p2', 'p3']) {
      await send('place-order', { id, userId: '007', lines: [{ saleId: 'paged', quantity: 1 }] });
    }
    const first = (await call('orders?userId=007&limit=2')).body;
    const second = (await call(`orders?userId=007&limit=2&cursor=${first.cursor}`)).body;
    expect([...first.items, ...second.items].map(({ orderId }) => orderId)).toEqual(['p3', 'p2', 'p1']);
    expect(second.cursor).toBeNull();
  });

  test("leave out a user's lists, which can be paged instead", async () => {
    await send('create-user', { userId: 'owner' });
    for (const itemId of ['hat', 'cape']) await send('grant-item', { userId: 'owner', itemId });
    await send('list-item', { sellerId: 'owner', itemId: 'cape', price: 3 });
    expect((await call('users/owner?lists=true')).body.items).toEqual(['hat']);
    expect((await call('users/owner?lists=false')).body).toEqual({
      userId: 'owner',
      name: '',
      funds: 0,
      heldFunds: 0,
      assets: {},
      frozen: false,
    });
    expect((await call('items?userId=owner')).body).toEqual({ items: ['hat'], cursor: null });
    expect((await call('listings?userId=owner')).body.items).toMatchObject([{ itemId: 'cape', price: 3 }]);
    expectProblem(await call('users/owner?lists=no'), 400, 'invalid', /^lists must/);
  });

  test('say when a cursor is from another journal', async () => {
    const { cursor } = (await call('events?limit=1')).body;
    await callerOf(service, 'diverged').send('create-sale', { saleId: 'other', stock: 1 });
    expectProblem(
      await callerOf(service, 'diverged').call(`events?cursor=${cursor}&waitMs=50`),
      410,
      'cursor_diverged',
    );
  });

  test('wait for the next event', async () => {
    let page = { cursor: '' };
    do page = (await call(`events?limit=1000&cursor=${page.cursor}`)).body;
    while (page.items.length > 0);
    const waiting = call(`events?cursor=${page.cursor}&waitMs=50000`);
    await call('sales');
    await send('create-user', { userId: 'awaited' });
    expect((await waiting).body.items).toMatchObject([{ type: 'user.created', userId: 'awaited' }]);
  });

  test('say when the events after a cursor are gone', async () => {
    const pruned = callerOf(service, 'pruned');
    for (const userId of ['a', 'b']) await pruned.send('create-user', { userId });
    const redis = new Redis(service.redisUrl);
    const [first] = (await pruned.call('events')).body.items;
    await redis.set(keysOf('pruned').prunedTo, first.cursor).finally(() => redis.disconnect());
    expectProblem(await pruned.call('events?cursor=0'), 410, 'cursor_expired');
  });
});

describe('refusals', () => {
  const create = 'commands/create-user';
  const announce = (headers) =>
    firstAnswer(service.url, head(`POST /v1/shops/main/${create}`, { 'content-type': 'application/json', ...headers }));

  test.each([
    ['broken JSON', () => post(create, '{"id":'), 400, 'invalid', /JSON/],
    ['broken JSON, unquoted', () => post(create, '[SECRET]'), 400, 'invalid', /^the body must be JSON in UTF-8$/],
    ['broken JSON, by its place', () => post(create, '[1 2]'), 400, 'invalid', /at position 3$/],
    ['bytes that are not UTF-8', () => post(create, Buffer.from('{"id":"\xff"}', 'latin1')), 400, 'invalid', /UTF-8/],
    ['no body', () => call(create, { method: 'POST' }), 400, 'invalid', /JSON object/],
    ['a body that is a list', () => post(create, '['.repeat(1e5) + ']'.repeat(1e5)), 400, 'invalid', /JSON object/],
    ['a type other than the path', () => send('deposit', { type: 'withdraw' }), 400, 'invalid', /match the path/],
    ['an unknown type', () => send('steal', {}), 400, 'invalid', /type must be one of create-user/],
    ['an id past 2^53-1', () => post(create, '{"id":9007199254740993,"userId":"x"}'), 400, 'invalid', /^id must/],
    ['an id too long to exist', () => call(`users/${'x'.repeat(129)}`), 400, 'invalid', /128 characters/],
    ['a broken escape', () => call('users/%E0%A4'), 400, 'invalid', /percent-encoded/],
    ['a bad limit', () => call('sales?limit=1e2'), 400, 'invalid', /^limit must/],
    ['an unknown parameter', () => call('market?item=x'), 400, 'invalid', /^item is not/],
    ['a bad cursor', () => call('sales?cursor=x'), 400, 'invalid', /^cursor/],
    ['a missing order', () => call('orders/none'), 404, 'not_found', /no order/],
    ['an unknown route', () => call('/v2'), 404, 'not_found', /docs/],
    ['a command for an unknown shop', () => callerOf(service, 'mian').send('deposit'), 404, 'unknown_shop', /mian/],
    ['a read of an unknown shop', () => callerOf(service, 'mian').call('sales'), 404, 'unknown_shop', /mian/],
    ['the wrong method', () => call(create), 405, 'method_not_allowed', /POST/],
    ['an oversized body', () => post(create, ' '.repeat(8 * limits.jobBytes)), 413, 'too_large', /1048576/],
    [
      'an oversized body of no stated length',
      () => post(create, new Blob([' '.repeat(2 * limits.jobBytes)]).stream(), { duplex: 'half' }),
      413,
      'too_large',
      /1048576/,
    ],
    [
      'a form',
      () => post(create, 'id=1', { headers: { 'content-type': 'application/x-www-form-urlencoded' } }),
      415,
      'unsupported_media_type',
      /application\/json/,
    ],
    ['oversized headers', () => call(`users/${'x'.repeat(20_000)}`), 431, 'headers_too_large', /bytes/],
  ])('%s', async (_, request, ...problem) => expectProblem(await request(), ...problem));

  test('need a right key, as a Bearer token', async () => {
    const { apiKey } = service;
    for (const key of [null, 'wrong', apiKey.slice(0, -1), `${apiKey}0`, `${apiKey.slice(0, -1)}x`]) {
      expectProblem(await send('create-user', { userId: 'intruder' }, { key }), 401, 'unauthorized');
      expectProblem(await call('sales', { key }), 401, 'unauthorized');
    }
    const withPassword = await send('create-user', { userId: 'intruder' }, { headers: basic(apiKey) });
    expect(withPassword.headers.get('www-authenticate')).toMatch(/^Bearer/);
    expect((await call('users/intruder')).status).toBe(404);
  });

  test('keep the read key from writing', async () => {
    const key = service.readKey;
    expect((await call('sales', { key })).status).toBe(200);
    expectProblem(await send('create-user', { userId: 'reader' }, { key }), 403, 'forbidden');
    expectProblem(await post('commands', { commands: [] }, { key }), 403, 'forbidden');
  });

  test('come before the body is sent', async () => {
    expect(await announce({ 'content-length': 100 })).toMatch(/^HTTP\/1.1 401/);
    expect(await announce({ 'content-length': 100, ...bearer(service.readKey) })).toMatch(/^HTTP\/1.1 403/);
    expect(await announce({ 'content-length': 1e9, ...bearer(service.apiKey) })).toMatch(/^HTTP\/1.1 413/);
    expect(await firstAnswer(service.url, 'hello\r\n\r\n')).toMatch(/^HTTP\/1.1 400.*problem\+json/s);
  });

  test('put no secret and no error in the log', () => {
    const log = service.output();
    for (const secret of [service.apiKey, service.readKey, new URL(service.redisUrl).password]) {
      expect(log).not.toContain(secret);
    }
    expect(log).not.toContain('"level":"error"');
  });
});

describe('OpenAPI', () => {
  let text, paths, components;
  beforeAll(async () => {
    ({ text } = await call('/openapi.json', { key: null }));
    ({ paths, components } = JSON.parse(text.replaceAll('#/components/schemas/', '#/$defs/')));
  });
  const fits = ({ content }) => z.fromJSONSchema({ ...Object.values(content)[0].schema, $defs: components.schemas });
  const operations = (method) =>
    Object.entries(paths).flatMap(([path, item]) =>
      item[method] && path.startsWith('/v1/shops/{shop}/')
        ? [[path.replace('/v1/shops/{shop}/', ''), item[method]]]
        : [],
    );

  test('is small, resolves every reference, and names the scope of each operation', () => {
    const document = JSON.parse(text);
    expect(document.openapi).toBe('3.1.0');
    expect(text.length / Object.keys(paths).length).toBeLessThan(6_000);
    const lookUp = (pointer) => pointer.split('/').reduce((part, name) => part?.[name], document);
    expect([...text.matchAll(/"\$ref":"#\/([^"]+)"/g)].filter(([, pointer]) => !lookUp(pointer))).toEqual([]);

    const scopes = (method) => operations(method).map(([path, { security }]) => [path, ...security[0].key]);
    const declared = commandTypes.map((type) => [`commands/${type}`, ...[commands[type].scope ?? []].flat()]);
    const releases = ['handlers', 'webhooks'].flatMap((kind) =>
      ['retry', 'discard'].map((it) => [`${kind}/{name}/${it}`, 'manage']),
    );
    expect(scopes('post')).toEqual([['commands'], ['dry-runs'], ...declared, ...releases]);
    expect(new Set(scopes('get').map(([, scope]) => scope))).toEqual(new Set(['read']));
    const ofShops = ['/v1/shops', '/v1/shops/{shop}'].flatMap((path) => Object.values(paths[path]));
    expect(ofShops.map(({ security }) => security[0].key)).toEqual(Array(3).fill(['main-key']));
  });

  test('has examples that succeed from top to bottom, and real answers fit its schemas', async () => {
    const described = callerOf(service, 'described');
    const exampleIn = ({ requestBody }) => requestBody.content['application/json'].example;
    for (const path of ['commands/place-order', 'commands/transaction']) {
      const operation = paths[`/v1/shops/{shop}/${path}`].post;
      const { body } = await described.post(path, { ...exampleIn(operation), id: `early ${path}` });
      fits(operation.responses[409]).parse(body);
      expect(fits(operation.responses[409]).safeParse({ ...body, reason: 'other' }).success).toBe(false);
    }

    const redis = new Redis(service.redisUrl);
    const shipping = { ...afresh(), cursor: '0', target: 'somewhere', settings: '{}' };
    await holdDelivery(redis, keysOf('described'), 'these only stand for real ones');
    for (const id of ['handler:shipping', 'webhook:shipping'] as const)
      await changeFollower(redis, keysOf('described'), id, undefined, shipping);
    redis.disconnect();

    for (const [path, operation] of operations('post')) {
      const example = exampleIn(operation);
      const request = fits(operation.requestBody);
      request.parse(example);
      expect(request.safeParse({ ...example, other: 1 }).success).toBe(false);
      const { body } = await described.post(path.replace('{name}', 'shipping'), example);
      expect([body, ...(body.results ?? [])].filter(({ status }) => status && status !== 'accepted')).toEqual([]);
      fits(operation.responses[200]).parse(body);
    }

    for (const [path, { parameters, responses }] of operations('get')) {
      const given = parameters.filter(({ example }) => example).map(({ name, example }) => [name, example]);
      const { id, name, ...query } = Object.fromEntries(given);
      const { status, body } = await described.call(
        `${path.replace(/{id}|{name}/, id ?? name)}?${new URLSearchParams(query)}`,
      );
      expect([path, status]).toEqual([path, 200]);
      fits(responses[200]).parse(body);
    }
    fits(components.responses[404]).parse((await described.call('users/none')).body);
  });
});

needing(test, 'python3')('the Python example buys one ticket, however often it runs', async () => {
  const env = { ...process.env, STOCKADE_URL: service.url, STOCKADE_API_KEY: service.apiKey, no_proxy: '*' };
  for (let run = 0; run < 2; run++) {
    const { stdout } = await promisify(execFile)('python3', ['examples/python/buy.py'], { env });
    expect(stdout).toBe('ada: confirmed\nbob: sold_out\n1 sold for 4500\n');
  }
});

test('/readyz tells a caller without a key that a shop is stopped, and no more', async () => {
  const redis = new Redis(service.redisUrl);
  await redis.set(keysOf('diverged').loss, 'seen at 127.0.0.1').finally(() => redis.disconnect());
  await until(async () => (await call('/readyz')).text.includes('seen at 127.0.0.1'));
  const anonymous = await call('/readyz', { key: null });
  expectProblem(anonymous, 503, 'unavailable', /diverged: stopped.*stockade accept-loss/);
  expect(anonymous.text).not.toContain('127.0.0.1');
});
