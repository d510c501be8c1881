import { Inject, Injectable, type PipeTransform } from '@nestjs/common';
import type { Redis } from 'ioredis';
import { unavailable } from '../../client/errors.js';
import { type Keys, keysOf } from '../../contract/names.js';
import type { Session } from '../../redis/session.js';
import { requireServed } from '../../store/format.js';
import { type Shop, Shops } from '../core/shops.js';
import { Problem, quoted } from './problem.js';

export function unknownShop(name: string): Problem {
  const remedy = 'check the name, or add it with "stockade shops add" or STOCKADE_SHOPS';
  return new Problem('unknown_shop', `Shop ${quoted(name)} is not served here: ${remedy}`);
}

/** Finds the shop that a URL names. */
@Injectable()
export class ShopPipe implements PipeTransform<string, Shop> {
  constructor(@Inject(Shops) private readonly shops: Shops) {}

  transform(name: string): Shop {
    const shop = this.shops.get(name);
    if (shop) return shop;
    throw unknownShop(name);
  }
}

/** Runs light work on a shop's own connection, for a request. */
export function withSession<T>({ link }: Shop, use: (session: Session) => Promise<T>): Promise<T> {
  return link
    .session()
    .then(use)
    .catch((error: unknown) => Promise.reject(unavailable(error)));
}

/** Reads a shop's tables for one of the console's own routes. Like the client, it gives nothing that a failover could undo. */
export const readTables = <T>(shop: Shop, read: (redis: Redis, keys: Keys) => Promise<T>) =>
  withSession(shop, async (session) => {
    const { redis } = session;
    const [, found] = await Promise.all([requireServed(redis, shop.name, true), read(redis, keysOf(shop.name))]);
    await session.fenced();
    return found;
  });
