import { Reader } from '../client/reader.js';
import { findTarget } from '../settings/redis.js';

/** Lends a command the reads of the shop that the environment leads to. Unlike a client, they need no BullMQ. */
export async function withReader<T>(shop: string, use: (reader: Reader) => Promise<T>): Promise<T> {
  const reader = new Reader(findTarget(process.env), shop);
  try {
    return await use(reader);
  } finally {
    await reader.close();
  }
}
