import { FigureReader } from '../../src/server/metrics/figures.js';
import { secondNow } from '../../src/server/metrics/layout.js';
import { Recorder } from '../../src/server/metrics/recorder.js';
import { addTakings, readTakings } from '../../src/server/metrics/takings.js';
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

    const counts = one.count([soldOut, soldOut, { type: 'no-such-type', status: 'rejected', reason: 'invalid' }], 1);
    expect([...counts]).toMatchObject([
      { type: 'place-order', reason: 'sold_out', count: 2 },
      { type: 'unknown', reason: 'invalid', count: 1 },
    ]);

    const keys = await shop.redis.keys(`${shop.keys.stats}*`);
    expect(keys.length).toBeGreaterThanOrEqual(2);
    for (const key of keys) expect(await shop.redis.ttl(key)).toBeGreaterThan(0);
  } finally {
    await shop.close();
  }
});

test('takings are added up by period and by currency, and days begin in the time zone that is asked for', async () => {
  const shop = await openShop({ strategies: [] });
  const now = Date.parse('2031-03-10T00:30:20Z') / 1000;
  const clock = jest.spyOn(Date, 'now').mockReturnValue(now * 1000);
  try {
    const multi = shop.redis.multi();
    // prettier-ignore
    const taken = [[0, '', 500], [10, '', -200], [0, 'gem', 7], [3_000, '', 40], [80_000, '', 3], [31 * 86_400, '', 9]];
    for (const [ago, currency, amount] of taken) addTakings(multi, shop.keys, now - ago, currency, amount);
    await multi.exec();
    async function read(span, hoursAhead = 0) {
      const { seconds, currencies } = await readTakings(shop.redis, shop.keys, span, hoursAhead);
      expect(currencies.slice(1)).toMatchObject([{ currency: 'gem', total: 7 }]);
      const [{ total, amounts }] = currencies;
      const at = (i) => new Date(seconds[i] * 1000).toISOString().slice(8, 16);
      return [total, ...amounts.flatMap((amount, i) => (amount ? `${at(i)} ${amount}` : []))];
    }
    expect(await read('hour')).toEqual([340, '09T23:40 40', '10T00:30 300']);
    expect(await read('day')).toEqual([343, '09T02:00 3', '09T23:00 40', '10T00:00 300']);
    expect(await read('month')).toEqual([343, '09T00:00 43', '10T00:00 300']);
    expect(await read('month', -5)).toEqual([343, '08T05:00 3', '09T05:00 340']);
  } finally {
    clock.mockRestore();
    await shop.close();
  }
});
