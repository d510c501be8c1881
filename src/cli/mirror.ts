import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import type { Keys } from '../contract/names.js';
import { afresh, changeFollower, listFollowers, MIRROR, removeFollower, REWIND } from '../store/followers.js';
import { describeStatus, onShop } from './followers.js';
import type { ShopFlags } from './options.js';
import { print } from './output.js';

const findMirror = async (redis: Redis, keys: Keys) =>
  (await listFollowers(redis, keys)).find(({ kind }) => kind === 'mirror');

const noMirror = (shop: string) => `Shop "${shop}" has no mirror: a worker with STOCKADE_POSTGRES_URL starts one`;

async function requireMirror(redis: Redis, keys: Keys, { shop }: ShopFlags) {
  const mirror = await findMirror(redis, keys);
  if (!mirror) throw new StockadeError('invalid', noMirror(shop));
  return mirror;
}

export async function status(options: ShopFlags): Promise<void> {
  const { shop } = options;
  const mirror = await onShop(options, findMirror);
  print(
    options,
    { shop, mirror: mirror ?? null },
    mirror ? `${mirror.target}\n${describeStatus(mirror)}` : `${noMirror(shop)}.`,
  );
}

export async function rewind(options: ShopFlags): Promise<void> {
  await onShop(options, async (redis, keys) => {
    const { state } = await requireMirror(redis, keys, options);
    if (state === 'held')
      throw new StockadeError('invalid', 'Run "stockade delivery resume" first: the mirror then names what was lost');
    if (state !== 'stopped')
      throw new StockadeError('invalid', 'The mirror has not stopped, so there is nothing to rewind');
    await changeFollower(redis, keys, MIRROR, '{}', afresh(REWIND));
  });
  const text =
    'The mirror will delete the events that Redis no longer has, copy the orders and sales again, and go on.';
  print(options, { shop: options.shop, rewinding: true }, text);
}

export async function remove(options: ShopFlags): Promise<void> {
  await onShop(options, async (redis, keys) => {
    if ((await requireMirror(redis, keys, options)).attended) {
      const remedy = 'restart every worker without STOCKADE_POSTGRES_URL first';
      throw new StockadeError('invalid', `A worker still runs the mirror, and would add it again: ${remedy}`);
    }
    await removeFollower(redis, keys, MIRROR);
  });
  const text = 'Removed the mirror, which no longer holds back a prune. Its tables stay in PostgreSQL.';
  print(options, { shop: options.shop, removed: true }, text);
}
