import { Reader } from '../client/reader.js';
import { ShopClient } from '../client/shop-client.js';
import { findTarget } from '../settings/redis.js';

export interface OpenShop {
  client: ShopClient;
  /** For reads that the client does not offer. */
  reader: Reader;
}

/** Lends a command the shop that the environment leads to. Nothing connects until it is used. */
export async function withShop<T>(
  { shop, timeoutMs }: { shop: string; timeoutMs?: number },
  use: (shop: OpenShop) => Promise<T>,
): Promise<T> {
  const target = findTarget(process.env);
  const client = new ShopClient(target, shop, { timeoutMs });
  const reader = new Reader(target, shop);
  try {
    return await use({ client, reader });
  } finally {
    await Promise.all([client.close(), reader.close()]);
  }
}
