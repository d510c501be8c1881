import { readFileSync } from 'node:fs';
import { SALE } from '../commands.js';
import { key } from './state.js';

const source = (name) => readFileSync(new URL(`lua/${name}.lua`, import.meta.url), 'utf8');

const keysFor = {
  'place-order': ({ userId, lines: [{ saleId }] }) => [
    key.sale(saleId),
    key.units(saleId),
    key.user(userId),
    key.codes(saleId),
    key.holds,
    key.heldOrders,
  ],
  'confirm-order': () => [key.sale(SALE), key.holds, key.heldOrders],
  'list-item': ({ sellerId }) => [key.market, key.user(sellerId), key.inventory(sellerId)],
  'purchase-item': ({ sellerId, buyerId }) => [
    key.market,
    key.user(sellerId),
    key.user(buyerId),
    key.inventory(buyerId),
  ],
};

/** Decides each command with one Lua script. */
export function scriptPerCommand(redis) {
  for (const type of Object.keys(keysFor)) redis.defineCommand(type, { lua: source('recorded') + source(type) });
  return async (command) => {
    const keys = keysFor[command.type](command);
    return JSON.parse(
      await redis[command.type](keys.length + 2, key.results, key.journal, ...keys, JSON.stringify(command)),
    );
  };
}
