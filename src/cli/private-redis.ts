import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_SHOP } from '../contract/names.js';
import { FolderUsers } from '../local/folder-users.js';
import { PrivateRedis } from '../local/private-redis.js';
import { timestamp } from '../local/redis-files.js';
import { freePort, loopbackUrl, newSecret } from '../local/redis-server.js';
import { backUp } from '../operations/backup/backup.js';
import type { DataFolder } from '../settings/data-folder.js';
import { privateTarget } from '../settings/redis.js';

/** The URL and the data folder of the private Redis, made on first use. It registers this process as their user. */
export async function placePrivateRedis(folder: DataFolder): Promise<{ url: string; dir: string }> {
  const users = new FolderUsers(folder.usersDir);
  if (!existsSync(folder.redisUrlFile)) {
    folder.keep(folder.redisUrlFile, users.url ?? loopbackUrl(await freePort(), newSecret()));
  }
  const place = { url: privateTarget(folder).url, dir: folder.makeRedisDir() };
  users.enter(place.url);
  return place;
}

/** Starts or joins the Redis of a data folder. */
export async function keepPrivateRedis(folder: DataFolder, warn: (message: string) => void): Promise<PrivateRedis> {
  const { url, dir } = await placePrivateRedis(folder);
  async function rescue() {
    const file = join(folder.makeRedisDir(), `rescued-${timestamp()}.rdb`);
    // Only Redis's files are lost, and this process may not have the archive.
    await backUp({ url }, DEFAULT_SHOP, file, { archive: false });
    return file;
  }
  const users = new FolderUsers(folder.usersDir);
  return PrivateRedis.keep({ url, dir, urlFile: folder.redisUrlFile, users, warn, rescue });
}
