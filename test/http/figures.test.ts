import { FigureReader } from '../../src/server/metrics/figures.js';
import { secondNow } from '../../src/server/metrics/layout.js';
import { Recorder } from '../../src/server/metrics/recorder.js';
import { openShop } from '../support/shop.js';

const order = { type: 'place-order', status: 'accepted' };
const soldOut = { type: 'place-order', status: 'rejected', reason: 'sold_out' };

test("several processes' counts add up, in keys that expire", async () => {
  const shop = await openShop({ strategies: [] });
  try {
    const [one, other] = [new Recorder(shop.link), new Recorder(shop.link)];
    const second = secondNow() - 100;
    one.count([...Array(90).fill(order), soldOut, { type: 'deposit', status: 'accepted' }], 4, second);
    other.count([order, soldOut, { ...order, replayed: true }, { ...soldOut, replayed: true }], 256, second);
    other.count([{ ...soldOut, reason: 'paused' }], NaN, second + 60);
    const transaction = { type: 'transaction', status: 'accepted', results: [order, { type: 'deposit' }, order] };
    other.count([transaction, { ...transaction, replayed: true }], 1, second + 2);
    await Promise.all([one.flush(), other.flush(), one.flush()]);

    const reader = new FigureReader(shop.link);
    await reader.read();
    one.count([soldOut], 1);
    await one.flush();
    const figures = await reader.read();
    const at = (when) =>
      ['commands', 'orders', 'rejected', 'medianMs', 'p99Ms'].map(
        (name) => figures[name][figures.seconds.indexOf(when)],
      );
    expect(at(second)).toEqual([96, 91, 2, 4, 260]);
    expect(at(second + 1)).toEqual([0, 0, 0, null, null]);
    expect(at(second + 2)).toEqual([2, 2, 0, 1, 1]);
    expect(at(second + 60)).toEqual([1, 0, 1, 1, 1]);
    expect(figures.rejections).toEqual([
      ['sold_out', 3],
      ['paused', 1],
    ]);

    one.count([soldOut, { type: 'no-such-type', status: 'rejected', reason: 'invalid' }], 1);
    const total = (type, reason) =>
      one.sinceStart().reduce((sum, row) => sum + (row.type === type && row.reason === reason ? row.count : 0), 0);
    expect([total('place-order', ''), total('place-order', 'sold_out'), total('unknown', 'invalid')]).toEqual([
      90, 3, 1,
    ]);

    const keys = await shop.redis.keys(`${shop.keys.stats}*`);
    expect(keys.length).toBeGreaterThanOrEqual(2);
    for (const key of keys) expect(await shop.redis.ttl(key)).toBeGreaterThan(0);
  } finally {
    await shop.close();
  }
});
