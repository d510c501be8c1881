import { type Outlets, readOutlets } from '../operations/backup/contents.js';
import { describeHold, holdDelivery, liftHold } from '../store/delivery-hold.js';
import { afresh, changeFollower, listFollowers, readFollower } from '../store/followers.js';
import { onShop } from './followers.js';
import type { ShopFlags } from './options.js';
import { counted, print } from './output.js';

export function describeOutlets({ shop, hold, followers, keys }: Outlets): string {
  const lines = [
    ...followers.map(
      ({ kind, name, target, lag }) => `  ${kind} ${name}: to ${target}, with ${counted(lag, 'event')} to go`,
    ),
    ...keys.map(({ name, scopes, ending }) => `  key ${name}: ${scopes.join(', ')}, ending in ${ending}`),
  ];
  return [
    hold ? `${describeHold(shop, hold)}.` : 'Delivery is not held.',
    lines.length > 0 ? `Shop "${shop}" has:` : `Shop "${shop}" has no handler, webhook, mirror or named key.`,
    ...lines,
    ...(hold && lines.length > 0 ? ['Remove, rotate or revoke any that should not be there. The keys work now.'] : []),
  ].join('\n');
}

export async function status(options: ShopFlags): Promise<void> {
  const outlets = await onShop(options, (redis) => readOutlets(redis, options.shop));
  print(options, outlets, describeOutlets(outlets));
}

export async function hold(options: ShopFlags): Promise<void> {
  await onShop(options, (redis, keys) => holdDelivery(redis, keys, 'someone ran "stockade delivery hold"'));
  await status(options);
}

export async function resume(options: ShopFlags): Promise<void> {
  await onShop(options, async (redis, keys) => {
    // A handler or webhook may have noticed the restore just before the shop did.
    for (const { kind, name, lastError } of await listFollowers(redis, keys)) {
      if (kind === 'mirror' || !lastError?.message.startsWith('cursor_diverged')) continue;
      const stored = await readFollower(redis, keys, `${kind}:${name}`);
      if (stored) await changeFollower(redis, keys, `${kind}:${name}`, stored.settings, afresh(stored.progress));
    }
    await liftHold(redis, keys);
  });
  await status(options);
}
