import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { queueName } from '../../src/contract/names.js';
import { startTestService } from '../../src/local/test-service.js';
import { until } from '../support/shop.js';
import { describeInChromium, launchChromium, openExample } from './chromium.js';
import { basic, callerOf, expectProblem } from './requests.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const BOARD = '/admin/queues';
const QUEUE = encodeURIComponent(queueName('main'));

const codes = ['SECRET-1', 'SECRET-2'];
const addCodes = { id: 'more', saleId: 'coupons', codes };
/** Ways in which a plain producer can put codes in a job. */
const jobs = [
  ['add-codes', addCodes],
  ['batch', { commands: [{ type: 'add-codes', ...addCodes }, codes, 'SECRET-3', { type: 'addCodes', list: codes }] }],
  ['addCodes', addCodes],
  ['add-codes', { id: 'a', saleId: 'coupons', codes: 'SECRET-4' }],
  ['add-codes', { id: 'b', saleId: 'coupons', codes: { 'SECRET-5': 1 }, code: 'SECRET-6' }],
  ['add-codes', { id: 'c', saleId: { codes }, lines: codes, metadata: { codes } }],
  ['add-codes', codes],
  ['add-codes', JSON.stringify(addCodes)],
  ['batch', { commands: addCodes }],
  ['batch', [addCodes]],
];

let service, call, redis, queue;

beforeAll(async () => {
  service = await startTestService({ shops: ['main', 'other'] });
  ({ call } = callerOf(service));
  const { client } = service;
  await client.createSale({ id: 's1', saleId: 'coupons', kind: 'codes' });
  await client.createSale({ id: 's2', saleId: MARKUP, stock: 10 });
  await client.createUser({ id: 'u', userId: '..', name: MARKUP, funds: 1234 });
  const order = (id, quantity, more) => ({ id, userId: '..', lines: [{ saleId: MARKUP, quantity }], ...more });
  await client.placeOrder(order('sold', 3));
  await client.placeOrder(order('sold', 3));
  await client.placeOrder(order('held', 2, { holdMs: 600_000 }));
  await client.placeOrder(order('greedy', 6));

  redis = new Redis(service.redisUrl);
  queue = new Queue(queueName('main'), { connection: redis });
  await queue.addBulk(jobs.map(([name, data], i) => ({ name, data, opts: { jobId: `job-${i}` } })));
  await until(async () => (await queue.getJobCountByTypes('waiting', 'active')) === 0);
  await queue.upsertJobScheduler('yearly', { pattern: '0 0 29 2 *' }, { name: 'add-codes', data: addCodes });
});

afterAll(async () => {
  await queue?.close();
  redis?.disconnect();
  await service?.stop();
});

test.each([
  '/metrics',
  '/admin',
  '/admin/sale?id=coupons',
  '/admin/console.js',
  '/admin/api/shops',
  '/admin/api/shops/main/figures',
  '/admin/api/shops/main/health',
  '/admin/api/shops/main/order?id=sold',
  BOARD,
  `${BOARD}/queue/${QUEUE}`,
  `${BOARD}/static/favicon.ico`,
  `${BOARD}/api/queues`,
  `${BOARD}/api/queues/${QUEUE}/job-0`,
  '/%61dmin/queues/api/queues',
])('%s needs a key, and takes either', async (path) => {
  for (const headers of [{}, basic('wrong'), basic('')]) {
    const refused = await call(path, { key: null, headers });
    expectProblem(refused, 401, 'unauthorized');
    expect(refused.headers.get('www-authenticate')).toMatch(/^Basic/);
  }
  expect((await call(path, { headers: basic(service.readKey) })).status).toBe(200);
  expect((await call(path)).status).toBe(200);
});

describe('Bull Board', () => {
  test.each([
    ['POST', `${QUEUE}/add`],
    ['PUT', 'pause'],
    ['PUT', `${QUEUE}/obliterate`],
    ['PUT', `${QUEUE}/job-2/retry`],
  ])('refuses %s %s, even with the full key', async (method, path) => {
    const request = { method, body: '{"name":"deposit","data":{}}' };
    const before = await queue.getJobCounts();
    expect((await call(`${BOARD}/api/queues/${path}`, { ...request, key: null })).status).toBe(401);
    expectProblem(await call(`${BOARD}/api/queues/${path}`, request), 405, 'method_not_allowed');
    expect([await queue.getJobCounts(), await queue.isPaused()]).toEqual([before, false]);
  });

  test('shows no unissued code, however a job carries it', async () => {
    const paths = [
      ...['latest', 'completed', 'failed', 'delayed'].map(
        (at) => `queues?activeQueue=${QUEUE}&status=${at}&jobsPerPage=50`,
      ),
      ...jobs.flatMap((_, i) => ['', '/logs', '/flow'].map((part) => `queues/${QUEUE}/job-${i}${part}`)),
      'job-schedulers',
    ];
    for (const path of paths) {
      expect(await call(`${BOARD}/api/${path}`)).toMatchObject({
        status: 200,
        text: expect.not.stringContaining('SECRET'),
      });
    }
    expect((await call(`${BOARD}/api/queues/${QUEUE}/job-0`)).body.job).toMatchObject({
      name: 'add-codes more: accepted',
      data: { ...addCodes, codes: '(2 hidden)' },
      returnValue: { status: 'accepted', stock: 2 },
    });
    expect(service.output()).not.toContain('SECRET');
  });

  test('lists finished jobs that it cannot read, and hides the names of fields in their errors', async () => {
    const other = new Queue(queueName('other'), { connection: redis });
    const message = 'codes is required; SECRET-8 is not a known field; ["SECRET; SECRET"] is not a known field';
    const failedReason = `invalid: ${message}`;
    const stored = {
      broken: { data: '[SECRET-7]', failedReason: 'invalid: data must be JSON' },
      deep: { data: `{"lines":${'['.repeat(1e5)}"SECRET"${']'.repeat(1e5)}}`, failedReason: 'invalid: too deep' },
      named: { data: '{}', failedReason, stacktrace: JSON.stringify([`UnrecoverableError: ${failedReason}\n at x`]) },
      batch: { data: '{}', returnvalue: JSON.stringify({ results: [{ reason: 'invalid', message }] }) },
    };
    for (const [id, fields] of Object.entries(stored)) {
      await redis.hset(other.toKey(id), { name: 'add-codes', opts: '{}', timestamp: Date.now(), ...fields });
      await redis.zadd(other.toKey(fields.failedReason ? 'failed' : 'completed'), Date.now(), id);
    }
    await redis.hset(other.toKey('batch:failed'), other.toKey('named'), failedReason);
    await other.close();

    const name = encodeURIComponent(other.name);
    const list = `queues?activeQueue=${name}&status=latest`;
    const pages = Object.keys(stored).flatMap((id) => [`queues/${name}/${id}`, `queues/${name}/${id}/flow`]);
    for (const path of [list, ...pages]) {
      const { status, text } = await call(`${BOARD}/api/${path}`);
      expect([path, status, text]).toEqual([path, 200, expect.not.stringContaining('SECRET')]);
    }
    const { jobs } = (await call(`${BOARD}/api/${list}`)).body.queues[1];
    expect(jobs.map(({ id }) => id).sort()).toEqual(Object.keys(stored).sort());
    expect(jobs.find(({ id }) => id === 'named').failedReason).toBe(
      'invalid: codes is required; (hidden) is not a known field',
    );
    expectProblem(await call(`${BOARD}/api/${list}&jobsPerPage=301`), 400, 'invalid', /at most 300/);
  });

  test("keeps Redis's details and its clients' addresses to itself", async () => {
    for (const path of ['redis/stats', `queues/${QUEUE}/workers`]) {
      expect((await call(`${BOARD}/api/${path}`)).status).toBe(403);
    }
  });
});

test('no unissued code is among the failed jobs that the console lists', async () => {
  const first = await call('/admin/api/shops/main/failed-jobs?limit=5');
  const second = await call(`/admin/api/shops/main/failed-jobs?limit=5&cursor=${first.body.cursor}`);
  const other = await call('/admin/api/shops/other/failed-jobs');
  expect([first, second].map(({ body }) => body.items.length)).toEqual([5, 3]);
  expect(second.body.cursor).toBeNull();
  expect(first.text + second.text + other.text).not.toContain('SECRET');
  expectProblem(await call('/admin/api/shops/main/failed-jobs?limit=101'), 400, 'invalid', /limit/);
  expectProblem(await call('/admin/api/shops/main/failed-jobs?cursor=x'), 400, 'invalid', /cursor/);
});

test("metrics count results by type and reason, and never use a sender's text as a label", async () => {
  await call('/metrics');
  const { text, headers } = await call('/metrics');
  expect(headers.get('content-type')).toMatch(/^text\/plain/);
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'stockade_results_total{shop="main",type="place-order",status="accepted",reason=""} 2',
      'stockade_results_total{shop="main",type="place-order",status="replayed",reason=""} 1',
      'stockade_results_total{shop="main",type="place-order",status="rejected",reason="sold_out"} 1',
      'stockade_job_latency_seconds_count{shop="main"} 17',
      'stockade_backlog_jobs{shop="main",state="malformed"} 8',
      'stockade_backlog_jobs{shop="main",state="failed"} 0',
      'stockade_backlog_jobs{shop="main",state="delayed"} 1',
      'stockade_workers{shop="main"} 1',
      'stockade_results_total{shop="other",type="place-order",status="accepted",reason=""} 0',
      'stockade_results_total{shop="other",type="place-order",status="rejected",reason="sold_out"} 0',
      'stockade_results_total{shop="other",type="deposit",status="rejected",reason="id_conflict"} 0',
      'stockade_http_errors_total{code="outcome_unknown"} 0',
      'stockade_conflicts_total{shop="other"} 0',
      expect.stringMatching(/^stockade_results_total.*type="unknown".*reason="invalid"/),
      expect.stringMatching(/^stockade_commit_size_sum\{shop="main"\} [1-9]/),
    ]),
  );
  expect(text).not.toContain('addCodes');
});

describeInChromium('in a browser', () => {
  let browser, page, mishaps;
  beforeAll(async () => (browser = await launchChromium()));
  afterAll(() => browser?.close());

  beforeEach(async () => {
    mishaps = [];
    page = await browser.newPage({ httpCredentials: { username: '', password: service.readKey }, locale: 'en-US' });
    page.on('pageerror', (error) => mishaps.push(error.message));
    page.on('console', (message) => message.type() === 'error' && mishaps.push(message.text()));
    page.on('request', (request) => /^(data:|http:..127.0.0.1)/.test(request.url()) || mishaps.push(request.url()));
  });
  afterEach(async () => {
    await page.close();
    expect(mishaps).toEqual([]);
  });

  const shown = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

  test('the console counts jobs, and leads to Bull Board, which shows commands and results', async () => {
    const response = await page.goto(`${service.url}/admin`);
    expect(response.headers()['content-security-policy']).toContain("default-src 'self'");
    await shown('.headline', '2 in all');
    await shown('.headline', /1 delayed\s*8 malformed/);
    await page.getByRole('link', { name: '1 delayed' }).click();
    await page.getByRole('link', { name: /failed/i }).click();
    await shown('body', 'addCodes more');
    await page.getByRole('link', { name: /completed/i }).click();
    await shown('body', 'place-order greedy: sold_out');
    await shown('body', '(2 hidden)');
    expect(await page.content()).not.toContain('SECRET');
  });

  test('/docs lists the commands, and can send one', async () => {
    const execute = await openExample(page, `${service.url}/docs#/Commands/createUser`, service.apiKey);
    await shown('.opblock-summary', '/commands/place-order');
    await execute();
    await shown('.live-responses-table', '"accepted"');
  });
});
