import { openBareShop } from '../support/bare-shop.js';
import { seeded } from '../support/random.js';
import { BOX_OFFICE } from '../upkeep/box-office.js';
import { audit, restorer } from '../upkeep/fixtures.js';
import { mutateText, mutateValue } from './mutate.js';

const HASHES = ['sales', 'quotas', 'seats', 'promotions', 'vouchers', 'records'];
const INDEXES = ['waiting', 'seat-order', 'free-seats', 'sale-orders', 'sale-promotions'];
const ROUNDS = 66;

test('the audit reports on any damaged value of a box office, and neither fails nor prints a code', async () => {
  const shop = await openBareShop();
  const { redis, keys } = shop;
  const random = seeded('audit');
  const mutate = (text) =>
    text.startsWith('{') ? JSON.stringify(mutateValue(random, JSON.parse(text))) : mutateText(random, text);

  async function damage(name) {
    const key = keys.prefix + name;
    if (INDEXES.includes(name)) return redis.zadd(key, 0, mutate(random.pick(await redis.zrange(key, 0, -1))));
    const field = random.pick((await redis.hkeys(key)).sort());
    return redis.hset(key, field, mutate(await redis.hget(key, field)));
  }

  try {
    await shop.given(BOX_OFFICE.map((command, i) => ({ id: `c${i}`, ...command })));
    const restore = await restorer(shop);
    const names = [...HASHES, ...INDEXES];
    let failed = 0;
    for (let round = 0; round < ROUNDS; round++) {
      await damage(names[round % names.length]);
      const { ok, problems } = await audit(shop);
      expect(JSON.stringify(problems)).not.toContain('SECRET');
      if (!ok) failed++;
      await restore();
    }
    expect(failed).toBeGreaterThan(ROUNDS / 2);
  } finally {
    await shop.close();
  }
});
