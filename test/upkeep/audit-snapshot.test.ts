import { fstatSync, readFileSync, readSync } from 'node:fs';
import { Snapshot } from '../../src/operations/audit/snapshot.js';
import { Spill } from '../../src/operations/audit/spill.js';
import { eraseUsers } from '../../src/operations/erase/erase.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { users } from '../../src/tables/users.js';
import { openBareShop } from '../support/bare-shop.js';
import { line, order, sale, times, user, wallet } from '../support/commerce.js';
import { storedRow } from '../support/damage.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { damaging } from './audit-damage.js';
import { audit, expectNoAlarmDuring, justNow } from './fixtures.js';

test('the spill gives every row back in order, and its file shows none of them', () => {
  const spill = new Spill(10);
  const rows = times(5_000, (i) => [`key-${i % 700}`, `SECRET-${i}\n"é`, i]);
  for (const row of rows) spill.add('shelf', ...row);
  const onDisk = Buffer.alloc(fstatSync(spill.file).size);
  expect(readSync(spill.file, onDisk, 0, onDisk.length, 0)).toBeGreaterThan(100_000);
  expect(onDisk.includes('SECRET')).toBe(false);

  const read = [];
  for (const partition of spill.partitions(['shelf'])) partition('shelf', (...row) => read.push(row));
  spill.close();
  const byKey = (list) => list.toSorted(([a], [b]) => a.localeCompare(b));
  expect(byKey(read)).toEqual(byKey(rows));
});

describe('a shop that changes between two scans', () => {
  let shop;
  const { drop } = damaging(() => shop);
  const { scan, take } = Snapshot.prototype;
  beforeEach(async () => {
    shop = await openBareShop();
    await shop.given([user('ada', 1_000), sale('s', { stock: 1_000, ...wallet(1) })]);
    await shop.given(times(50, (i) => order('ada', line('s'), { orderId: `o${i}`, metadata: { to: 'Ada' } })));
  });
  afterEach(() => {
    Object.assign(Snapshot.prototype, { scan, take });
    return shop.close();
  });

  /** Audits with `change` made once, after the orders are scanned and before the other tables are. */
  async function auditAround(change) {
    let attempts = 0;
    Snapshot.prototype.take = function (...args) {
      attempts++;
      return take.apply(this, args);
    };
    let orders;
    const scanned = new Promise((resolve) => (orders = resolve));
    const made = scanned.then(change);
    Snapshot.prototype.scan = async function (stored, ...rest) {
      if (stored.name !== 'orders') await made;
      await scan.call(this, stored, ...rest);
      if (stored.name === 'orders') orders();
    };
    return { ...(await audit(shop)), attempts };
  }
  const buy = () => shop.given([order('ada', line('s'))]);
  const prune = async () => pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });

  test('is judged with the commits that were heard', async () => {
    expect(await auditAround(buy)).toMatchObject({ problems: [], attempts: 1, checked: { orders: 51 } });
  });

  test('needs no second attempt for a prune or an erasure', async () => {
    const erase = () => eraseUsers(shop.target, shop.name, { userIds: ['ada'] });
    expect(await auditAround(erase)).toMatchObject({ problems: [], attempts: 1, checked: { orders: 50 } });
    expect(await auditAround(prune)).toMatchObject({ problems: [], attempts: 1, checked: { orders: 0, events: 0 } });
  });

  test.each([0, 1, 2])('is read again if commit %i of three goes unheard', async (unheard) => {
    const { redis } = await shop.engines[0].link.session();
    async function change() {
      for (let i = 0; i < 3; i++) {
        if (i === unheard) redis.spublish = async () => 0;
        await buy();
        delete redis.spublish;
      }
    }
    expect(await auditAround(change)).toMatchObject({ problems: [], attempts: 2, checked: { orders: 53 } });
  });

  test('is read again if the subscription is cut', async () => {
    async function change() {
      const clients = await shop.redis.client('LIST', 'TYPE', 'pubsub');
      const [, id] = new RegExp(`^id=(\\d+) .* name=stockade:${shop.name} `, 'm').exec(clients);
      await shop.redis.client('KILL', 'ID', id);
      await buy();
    }
    expect(await auditAround(change)).toMatchObject({ problems: [], attempts: 2, checked: { orders: 51 } });
  });

  test('may list a pruned order, for as long as its id is known to be taken', async () => {
    const { orders: listed } = await storedRow(shop.redis, shop.keys, 'users', 'ada');
    await prune();
    await shop.commit((draft) => users(draft).update(users(draft).require('ada'), { orders: listed }));
    expect((await audit(shop)).problems).toEqual([]);
    await drop('totals', 'pruned-lone-orders');
    expect((await audit(shop)).problems[0].message).toMatch(/"ada" names "o\d+", which is missing/);
  });
});

test('a busy shop is audited on a cluster, with the documented ACL', async () => {
  const manual = readFileSync(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
  const [, account] = /^user (stockade on >password .+)$/m.exec(manual);
  const settings = { user: account, 'cluster-enabled': 'yes', 'cluster-announce-ip': '127.0.0.1' };
  const server = await startSingle({ settings });
  let shop;
  try {
    const [[node], url] = [server.nodes, server.env.REDIS_URL];
    await node.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
    await until(async () => (await node.call('CLUSTER', 'INFO')).includes('cluster_state:ok'));
    shop = await openBareShop(['watch'], { url });
    await shop.given([user('ada', 1e9), sale('s', { stock: 1e9, ...wallet(1) })]);
    const target = { url: url.replace('//', '//stockade:password@'), cluster: true };
    await expectNoAlarmDuring({ ...shop, target }, () => shop.given(times(20, () => order('ada', line('s')))));
    expect(await node.call('ACL', 'LOG')).toEqual([]);
  } finally {
    await shop?.close();
    await server.stop();
  }
});
