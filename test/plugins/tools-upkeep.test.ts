import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { startThrowawayRedis } from '../../src/local/redis-server.js';
import { backUp } from '../../src/operations/backup/backup.js';
import { z } from '../../src/plugin/index.js';
import { pluginRows, timers } from '../../src/tables/plugins.js';
import { stockade as stockadeIn } from '../backup/support.js';
import { serveIn, temporaryFolder } from '../e2e/support.js';
import { own } from '../faults/rig.js';
import { HOUR, line, order, sale, times, user } from '../support/commerce.js';
import { until } from '../support/shop.js';
import { accept, audit, justNow, stockade } from '../upkeep/fixtures.js';
import { club, put, shopWith } from './tools-support.js';

const plugin = club(1, {
  row: z.object({
    team: z.string().regex(/^[^A-Z]|^red$/i),
    key: z.int().optional(),
    tags: z.array(z.string()).optional(),
    leftAt: z.number().optional(),
  }),
  indexes: { byTeam: { group: 'team' } },
  settledAt: 'leftAt',
});

const later = (key, at, row) => ({ type: 'club.later', key, at, row });
const json = async (shop, ...args) => JSON.parse((await stockade(shop, ...args, '--json')).stdout);

/** Facts with the names of built-in ones, and other shapes. */
const ODD = {
  ...{ userId: 'nobody', seats: 3, promotion: null, saleId: { a: 1 }, buyerId: 7, name: ['x'], amount: '=1+1' },
  ...{ stall: { saleId: 'gpu', metadata: null }, lot: { orderId: 'o', userId: 'nobody', metadata: 'text' } },
};

test('list shows what a plug-in has, and remove waits for its timers unless it purges', async () => {
  const shop = await shopWith([plugin]);
  await accept(shop, [
    ...times(600, (i) => put(`u${i}`, { team: 'red' })),
    later('far', Date.now() + HOUR, { type: 'club.fail' }),
    later('now', 0, { type: 'club.fail' }),
  ]);
  const [listed] = await until(async () => {
    const { plugins } = await json(shop, 'plugins', 'list');
    return plugins[0].failingTimers > 0 && plugins;
  });
  expect(listed).toMatchObject({
    ...{ name: 'club', version: 1, state: 'active', timers: 2, failingTimers: 1 },
    commands: expect.arrayContaining(['club.put']),
    tables: [{ name: 'club.members', rows: 600, rewriting: false }],
    failures: [{ key: 'now', what: 'club.fail', message: expect.stringContaining('out of tea') }],
  });

  const [text, unknown, refused] = await Promise.all([
    stockade(shop, 'plugins', 'list'),
    stockade(shop, 'plugins', 'remove', 'golf'),
    stockade(shop, 'plugins', 'remove', 'club'),
  ]);
  expect(text.stdout).toMatch(/club, version 1[^]*club.members \(600 rows\)[^]*2, 1 failing\n.*"now".*out of tea/);
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('no plug-in "golf"') });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/"far","now"[^]*--purge/) });
  await accept(shop, [put('u0', { team: 'red' })]);

  expect(await json(shop, 'plugins', 'remove', 'club', '--purge')).toMatchObject({ deleted: { rows: 600, timers: 2 } });
  expect(await shop.send('club.get', { key: 'u0' })).toMatchObject({ reason: 'invalid' });
  expect((await json(shop, 'plugins', 'list')).plugins).toMatchObject([{ state: 'purged', tables: [], timers: 0 }]);
  expect(await audit(shop)).toMatchObject({ problems: [], checked: { rows: 0, timers: 0 } });
});

test('audit, export and prune take rows, timers and odd facts', async () => {
  const shop = await shopWith([plugin]);
  const { timerId } = await shop.client.send({
    id: 'set',
    ...later('buy', 0, { type: 'transfer', fromId: 'a', toId: 'b', amount: 1 }),
  });
  await accept(shop, [
    ...[user('ada'), sale('gpu', { stock: 5 })],
    later('order', 0, order('ada', line('gpu'), { id: undefined })),
    later('far', Date.now() + HOUR, { type: 'club.fail' }),
    put('=ada', { team: '=cmd()', key: -1, tags: ['a'] }),
    put('bob', { team: 'RED', leftAt: 1 }),
    put('cy', { team: 'red', leftAt: Date.now() + HOUR }),
    { type: 'club.tell', row: ODD, metadata: { note: 'n' } },
  ]);
  await until(async () => (await shop.client.result(timerId)) && (await shop.client.sale('gpu')).sold === 1);

  const [audited, csv, lines, events, ofSale, unknown] = await Promise.all([
    json(shop, 'audit'),
    stockade(shop, 'export', 'rows', 'club.members'),
    stockade(shop, 'export', 'rows', 'club.members', '--json'),
    stockade(shop, 'export', 'events'),
    stockade(shop, 'export', 'events', '--sale', 'gpu'),
    stockade(shop, 'export', 'rows', 'club.guests'),
  ]);
  expect(audited).toMatchObject({ problems: [], checked: { rows: 3, timers: 1 } });
  const [header, ...rows] = parse(csv.stdout);
  expect(header).toEqual(['_key', 'team', 'key', 'tags', 'leftAt']);
  expect(rows.sort().slice(0, 2)).toEqual([
    ["'=ada", "'=cmd()", '-1', '["a"]', ''],
    ['bob', 'RED', '', '', '1'],
  ]);
  expect(lines.stdout).toContain('{"key":"=ada","version":1,"row":{"team":"=cmd()","key":-1,"tags":["a"]}}\n');
  const told = parse(events.stdout, { columns: true }).find(({ type }) => type === 'club.told');
  expect(told).toMatchObject({ seats: '3', amount: "'=1+1" });
  expect(JSON.parse(told.details)).toEqual(ODD);
  expect(ofSale).toMatchObject({ code: 0, stdout: expect.not.stringContaining('club.told') });
  expect(unknown).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('have club.members') });

  expect(await stockade(shop, 'erase', '--user', 'nobody', '--no-rewrite-aof')).toMatchObject({ code: 0 });
  const prune = ['prune', '--unfulfilled', '--before', (await justNow(shop)).toISOString()];
  expect(await json(shop, ...prune, '--dry-run')).toMatchObject({ rows: 1 });
  expect(await json(shop, ...prune)).toMatchObject({ rows: 1, orders: 1, damaged: 0 });
  expect((await shop.client.rows('club.members')).items.map(({ key }) => key)).toEqual(['=ada', 'cy']);
  expect((await audit(shop)).problems).toEqual([]);
});

test('the audit finds rows and timers that do not follow from a manifest', async () => {
  const shop = await shopWith([plugin]);
  await accept(shop, [put('ada', { team: 'red' })]);
  await shop.workers[0].engine.run([
    {
      decide(draft) {
        const sound = pluginRows(draft).require('club.members', 'ada');
        const changes = {
          unindexed: { groups: undefined, places: undefined },
          settled: { settledAtMs: 5 },
          unfit: { value: { team: 'red', tags: [1] } },
          early: { version: 2 },
          tableless: { table: 'club.guests' },
          stray: { table: 'golf.members' },
        };
        for (const [key, change] of Object.entries(changes)) pluginRows(draft).set({ ...sound, key, ...change });
        timers(draft).set({ plugin: 'golf', key: 'tee', atMs: Date.now() + HOUR, command: {} });
      },
    },
  ]);
  expect((await audit(shop)).problems.map(({ message }) => message).sort()).toEqual(
    [
      '"tableless" is in no table',
      '"early" is of version 2',
      '"settled" has index entries or a settling time',
      '"unfit" does not fit its schema at "tags[0]"',
      '"unindexed" has index entries',
      '"stray" belongs to no plug-in',
      '"tee" belongs to no plug-in',
    ].map((part) => expect.stringContaining(part)),
  );
});

test('a backup is restored and audited without the code, and then served only with it', async () => {
  const server = await own(startThrowawayRedis());
  const shop = await shopWith([plugin], { url: server.url, name: 'main' });
  await accept(shop, [put('ada', { team: 'red' }), later('far', Date.now() + HOUR, { type: 'club.fail' })]);
  const folder = temporaryFolder();
  await backUp(shop.target, 'main', join(folder, 'a.rdb'));

  const { stdout } = await stockadeIn(folder, ['restore', 'a.rdb', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, shops: [{ checked: { rows: 1, timers: 1 } }] });
  await expect(serveIn(folder)).rejects.toThrow('which this worker lacks');
});
