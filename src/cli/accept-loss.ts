import { keysOf } from '../contract/names.js';
import { readOutlets } from '../operations/backup/contents.js';
import { Session } from '../redis/session.js';
import { findTarget } from '../settings/redis.js';
import { holdDelivery } from '../store/delivery-hold.js';
import { requireServed } from '../store/format.js';
import { parseHead } from '../store/head.js';
import { acceptLoss } from '../store/loss.js';
import { describeOutlets } from './delivery.js';
import type { ShopFlags } from './options.js';
import { print } from './output.js';

export async function accept({ shop, json }: ShopFlags): Promise<void> {
  const keys = keysOf(shop);
  const session = await Session.open(findTarget(process.env), shop);
  try {
    const { redis } = session;
    // A Redis that came back empty may know nothing of the shop but its loss.
    if (!(await redis.exists(keys.loss))) await requireServed(redis, shop);
    const { cursor } = parseHead(await redis.get(keys.head));
    // First, so that nothing is delivered in between.
    await holdDelivery(redis, keys, 'a loss of commits was accepted');
    const loss = await acceptLoss(redis, keys);
    const outlets = await readOutlets(redis, shop);
    const before = loss ? `was stopped: ${loss}` : 'was not stopped';
    const text = `Shop "${shop}" ${before}.\nIt goes on from cursor ${cursor}.\n${describeOutlets(outlets)}`;
    print({ json }, { ...outlets, loss, cursor }, text);
  } finally {
    session.close();
  }
}
