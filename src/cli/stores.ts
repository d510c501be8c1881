import { Reader } from '../client/reader.js';
import type { ShopClient } from '../client/shop-client.js';
import type { RedisTarget } from '../redis/target.js';
import { readEnvironment } from '../settings/environment.js';
import { findTarget } from '../settings/redis.js';

/** The archive that the environment names, if it names one. */
export async function findDatabase() {
  if (!process.env.STOCKADE_ARCHIVE_URL) return undefined;
  const { archiveSettings, checkPostgresFiles } = await import('../settings/service.js');
  const url = readEnvironment(archiveSettings, process.env, () => []).STOCKADE_ARCHIVE_URL!;
  checkPostgresFiles(url, 'STOCKADE_ARCHIVE_URL');
  return new (await import('../archive/database.js')).ArchiveDatabase(url);
}

/** The Redis that the environment leads to, with that archive. Without one, a command asks a service for what has left Redis. */
export const findStores = async (): Promise<RedisTarget> => ({
  ...findTarget(process.env),
  archive: await findDatabase(),
});

/** Lends a command the reads of the shop that the environment leads to. Unlike a client, they need no BullMQ. */
export async function withReader<T>(shop: string, use: (reader: Reader) => Promise<T>): Promise<T> {
  const reader = new Reader(await findStores(), shop);
  try {
    return await use(reader);
  } finally {
    await reader.close();
  }
}

interface OpenShop {
  client: ShopClient;
  /** For reads that the client does not offer. */
  reader: Reader;
}

/** Lends a command the shop that the environment leads to. Nothing connects until it is used. */
export async function withShop<T>(
  { shop, timeoutMs }: { shop: string; timeoutMs?: number },
  use: (shop: OpenShop) => Promise<T>,
): Promise<T> {
  const { ShopClient } = await import('../client/shop-client.js');
  const target = findTarget(process.env);
  const client = new ShopClient(target, shop, { timeoutMs });
  const reader = new Reader(target, shop);
  try {
    return await use({ client, reader });
  } finally {
    await Promise.all([client.close(), reader.close()]);
  }
}
