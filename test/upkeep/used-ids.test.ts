import { randomUUID } from 'node:crypto';
import { Worker } from 'bullmq';
import { parseCommand } from '../../src/contract/parse.js';
import { CommandStep } from '../../src/rules/command-step.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { judgeId } from '../../src/tables/reads/results.js';
import { openBareShop } from '../support/bare-shop.js';
import { line, order, sale, tally, times, user, wallet } from '../support/commerce.js';
import { damageRow } from '../support/damage.js';
import { audit, justNow } from './fixtures.js';
import { rejectedIds, sweep } from './sweeping.js';

let shop, client, redis, keys;
beforeEach(async () => {
  ({ client, redis, keys } = shop = await openBareShop());
  await shop.given([user('ada', 100), sale('s', { stock: 9, ...wallet(10) })]);
});
afterEach(() => shop.close());

const deposit = (id, fields) => ({ id, type: 'deposit', userId: 'ada', amount: 1, ...fields });
const prune = async () => pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
const judge = (commands) => judgeId(redis, keys, commands.map(parseCommand));
const bytesOf = (key) => redis.memory('USAGE', key, 'SAMPLES', 0);

describe('a pruned id', () => {
  test('is turned away whatever its content, and one that was only rejected is free', async () => {
    const placed = order('ada', line('s'), { id: 'o' });
    await shop.run([placed, deposit('refused', { userId: 'nobody' })]);
    await prune();

    const again = [placed, deposit('o')];
    const results = await shop.run(again);
    expect(results).toEqual(
      again.map(({ id, type }) => ({ id, type, status: 'rejected', reason: 'id_pruned', message: expect.any(String) })),
    );
    expect(await judge([...again, deposit('refused')])).toEqual([...results, undefined]);
    expect(await client.result('o')).toBeNull();
    expect(await shop.run([deposit('refused')])).toMatchObject([{ funds: 91 }]);
  });

  test('is told from an order that never was', async () => {
    await shop.given([order('ada', line('s'), { id: 'o' })]);
    await prune();
    const refund = (orderId) => shop.send('refund-order', { id: `refund-${orderId}`, orderId, restock: true });
    expect(await refund('o')).toMatchObject({ reason: 'unknown_order', pruned: true });
    expect(await client.result('refund-o')).toMatchObject({ orderId: 'o', pruned: true });
    expect(await refund('never')).not.toHaveProperty('pruned');
  });

  test('is remembered as the table grows, in at most 24 bytes', async () => {
    const all = [];
    for (const count of [1_000, 600, 4_000]) {
      const commands = times(count, (i) => deposit(`${count}-${i}`));
      await shop.given(commands);
      await prune();
      all.push(...commands);
      expect(tally(await shop.run(all))).toEqual({ id_pruned: all.length });
      expect((await bytesOf(keys.prunedIds)) / all.length).toBeLessThanOrEqual(24);
    }
    expect(tally(await judge(all))).toEqual({ id_pruned: all.length });
    expect((await audit(shop)).problems).toEqual([]);
  });

  test('that is sent all through its prune never runs again', async () => {
    const commands = times(2_000, (i) => deposit(i));
    await shop.given(commands);
    let report;
    const pruning = prune().then((done) => (report = done));
    for (let from = 0; !report; from = (from + 200) % commands.length) {
      await Promise.race([pruning, shop.run(commands.slice(from, from + 200))]);
    }
    expect(report.results).toBe(2_002);
    expect(await client.user('ada')).toMatchObject({ funds: 2_100 });
  });

  test.each([
    ['lost', /102 ids were pruned/, (key) => redis.hdel(key, '0')],
    ['cut short', /bucket of pruned ids "0"/, (key) => redis.hset(key, '0', 'junk')],
    ['moved', /bucket of pruned ids "0"/, async (key) => redis.hset(key, '0', await redis.hget(key, '1'))],
    ['without their size', /0 ids were pruned/, () => redis.del(keys.prunedIdsSize)],
  ])('the audit finds ids that are %s', async (_name, message, damage) => {
    await shop.given(times(100, (i) => deposit(i)));
    await prune();
    await damage(keys.prunedIds);
    expect((await audit(shop)).problems).toContainEqual({
      invariant: 'storage',
      message: expect.stringMatching(message),
    });
  });
});

describe('a conflict', () => {
  const unheard = (command) => shop.engines[0].run([new CommandStep(parseCommand(command), { unheard: true })]);

  test('is foreseen just as it would be decided', async () => {
    const first = [deposit('accepted'), deposit('rejected', { userId: 'nobody' })];
    await shop.run(first);
    const others = first.map((command) => ({ ...command, amount: 2 }));
    expect(await judge([...first, deposit('new')])).toEqual([undefined, undefined, undefined]);
    expect(tally(await judge(others))).toEqual({ id_conflict: 2 });
    expect(await judge(others)).toEqual(await shop.run(others));
  });

  test('that nobody hears shows in the result, until it ages out', async () => {
    const [first] = await shop.run([deposit('d'), deposit('d', { amount: 2 })]);
    await unheard(deposit('d'));
    expect(await client.result('d')).toEqual(first);

    expect(await unheard(deposit('d', { amount: 2 }))).toMatchObject([{ reason: 'id_conflict' }]);
    expect(await client.result('d')).toEqual({ ...first, conflict: true });
    expect(await shop.run([deposit('d')])).toEqual([{ ...first, replayed: true }]);
    expect((await audit(shop)).problems).toEqual([]);
    await sweep(shop);
    expect(await client.result('d')).toEqual(first);
  });

  test('is not held against the command itself, once that has got the id', async () => {
    await shop.run([deposit('d', { userId: 'nobody' })]);
    await unheard(deposit('d'));
    await damageRow(redis, keys, 'rejections', 'd', null);
    const [result] = await shop.given([deposit('d')]);
    expect(await client.result('d')).toEqual(result);
  });
});

describe('a rejection', () => {
  test('stands while an unfinished job names it', async () => {
    const [failed, delayed, batched, unnamed] = times(4, (i) => deposit(`d${i}`, { userId: 'nobody' }));
    await shop.run([failed, delayed, batched, unnamed]);
    const jobs = await shop.queue.addBulk([
      { name: 'deposit', data: failed },
      { name: 'deposit', data: delayed, opts: { delay: 3_600_000 } },
      { name: 'batch', data: { commands: [batched] } },
    ]);
    const taker = new Worker(shop.queue.name, null, { connection: { url: shop.target.url } });
    await (await taker.getNextJob('token')).moveToFailed(new Error('Damaged data'), 'token', false);
    await taker.close();
    await sweep(shop);
    expect(await rejectedIds(shop)).toEqual(['d0', 'd1', 'd2']);
    for (const job of jobs) await job.remove();
    await sweep(shop);
    expect(await rejectedIds(shop)).toEqual([]);
  });

  test('of a sold-out order takes under 150 bytes', async () => {
    await shop.given([sale('gpu', { stock: 0 })]);
    await shop.run(times(3_000, () => order('ada', line('gpu'), { id: randomUUID() })));
    expect(await redis.hlen(keys.rejections)).toBe(3_000);
    expect((await bytesOf(keys.rejections)) / 3_000).toBeLessThan(150);
  });
});
