import { randomUUID } from 'node:crypto';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Redis } from 'ioredis';
import { archiveBeside, saveArchives } from '../../archive/file.js';
import { messageOf } from '../../contract/errors.js';
import { syncFolder } from '../../local/redis-files.js';
import { addressIn, reasonFor } from '../../redis/address.js';
import { SingleConnection } from '../../redis/connection.js';
import { clusterNodeError, connectionError, isReply } from '../../redis/errors.js';
import { readInfo } from '../../redis/info.js';
import { describeTarget, primaryOptions, type RedisTarget } from '../../redis/target.js';
import { archiveState } from '../../store/archive/state.js';
import { findArchive } from '../archive.js';
import { shopsIn } from './contents.js';
import { snapshotIn, SyncRefused } from './transfer.js';

/** Redis's own `repl-timeout`. */
const SILENCE_MS = 60_000;

/**
 * Redis lists whoever asks for a snapshot among its replicas. With `rdb-only` it is never listed as online, and with
 * a port that cannot exist no sentinel remembers it as a replica that has gone down.
 */
const NOT_A_REPLICA = ['rdb-only', 1, 'listening-port', -1];

export interface BackupReport {
  file: string;
  bytes: number;
  shops: string[];
  /** The file beside it that has the archives of its shops, if it was written. */
  archive?: { file: string; bytes: number };
}

export interface BackupOptions {
  /** False leaves the archive to PostgreSQL's own backup. */
  archive?: boolean | undefined;
  onProgress?: (bytes: number) => void;
}

/** Saves a snapshot of the primary that holds `shop`, in place of any `file` that is there. */
export function backUp(
  target: RedisTarget,
  shop: string,
  file: string,
  { archive: withArchive = true, onProgress }: BackupOptions = {},
): Promise<BackupReport> {
  const where = describeTarget(target);
  return writeWhole(file, (draft) =>
    withPrimary(target, shop, async (redis) => {
      const shops = await shopsIn(redis);
      if (target.cluster && !shops.includes(shop)) {
        throw new Error(`Shop "${shop}" has never been served in the cluster at ${where}: name one with --shop`);
      }
      if (shops.length === 0) throw new Error(`Redis at ${where} holds no shop, so there is nothing to back up`);

      async function findArchives(redis: Redis) {
        const archived = withArchive ? await shopsIn(redis, (keys) => archiveState.key(keys)) : [];
        return Promise.all(archived.map((name) => findArchive(redis, target, name)));
      }
      // Fails before the download if an archive is missing.
      await findArchives(redis);
      const slots = target.cluster && (await settledSlots(redis));
      const bytes = await download(redis, draft, onProgress).catch((error: unknown) => {
        throw explained(where, error);
      });
      if (target.cluster && (await withPrimary(target, shop, settledSlots)) !== slots) throw slotsMoving();
      // An archive fits any snapshot from before it.
      const archives = (await withPrimary(target, shop, findArchives)).filter((it) => it !== undefined);
      if (archives.length === 0) return { file, bytes, shops };
      const positions = archives.map(({ state }) => state);
      const saved = await writeWhole(archiveBeside(file), (to) => saveArchives(archives[0]!.database, positions, to));
      return { file, bytes, shops, archive: { file: archiveBeside(file), bytes: saved } };
    }),
  );
}

/** Has `fill` write a file that only its owner can read, and that appears whole or not at all. */
async function writeWhole<T>(file: string, fill: (draft: FileHandle) => Promise<T>): Promise<T> {
  const name = `${file}.${randomUUID().slice(0, 8)}.partial`;
  const draft = await open(name, 'wx', 0o600);
  try {
    const value = await fill(draft);
    await draft.sync();
    await rename(name, file);
    syncFolder(dirname(file));
    return value;
  } finally {
    await draft.close();
    await rm(name, { force: true });
  }
}

async function withPrimary<T>(target: RedisTarget, shop: string, use: (redis: Redis) => Promise<T>): Promise<T> {
  const where = describeTarget(target);
  const redis = new SingleConnection({
    ...primaryOptions(target, shop),
    connectionName: 'stockade-backup',
    protocol: 2,
    commandTimeout: SILENCE_MS,
  });
  const info = await redis
    .open(() => readInfo(redis, 'cluster'))
    .catch(async (error: unknown) => {
      throw connectionError(where, target.sentinels ? error : await reasonFor(error, target, addressIn(target.url)));
    });
  try {
    if (info.cluster_enabled === '1' && !target.cluster) throw clusterNodeError(where);
    return await use(redis);
  } finally {
    redis.close();
  }
}

async function download(redis: Redis, draft: FileHandle, onProgress?: (bytes: number) => void): Promise<number> {
  await redis.call('REPLCONF', ...NOT_A_REPLICA, 'capa', 'eof');
  // Valkey otherwise writes an older format, and fails on a key that it cannot hold. Version 7 has only the one.
  const { valkey_version: version = '' } = await readInfo(redis, 'server');
  if (parseInt(version) > 7) await redis.call('REPLCONF', 'version', version);
  // The answer to SYNC is not one that ioredis can parse, so the socket is taken from it.
  const socket = redis.stream.removeAllListeners('data').pause();
  socket.setTimeout(SILENCE_MS, () => socket.destroy(new Error(`Redis sent nothing for ${SILENCE_MS / 1000} s`)));
  socket.write('*1\r\n$4\r\nSYNC\r\n');
  let bytes = 0;
  for await (const part of snapshotIn(socket)) {
    await draft.appendFile(part);
    bytes += part.length;
    onProgress?.(bytes);
  }
  return bytes;
}

function explained(where: string, error: unknown): unknown {
  if (!(error instanceof SyncRefused) && !isReply(error)) return error;
  const advice = messageOf(error).startsWith('NOPERM')
    ? 'Back up as a user that has +sync and +replconf, as in docs/backup.md.'
    : "Hosted services seldom allow SYNC: export an RDB file with the provider's own backup instead.";
  return new Error(`Redis at ${where} refuses to send a snapshot (${messageOf(error).trim()}). ${advice}`);
}

const slotsMoving = () =>
  new Error('The cluster is moving a slot, so a snapshot could hold half of a shop. Back up when it has finished.');

/** The slots of a cluster's node. It throws if one of them is on its way in or out. */
async function settledSlots(redis: Redis): Promise<string> {
  const nodes = ((await redis.cluster('NODES')) as string).split('\n').map((line) => line.split(' '));
  const slots = nodes
    .find(([, , flags]) => flags?.includes('myself'))!
    .slice(8)
    .join();
  if (slots.includes('[')) throw slotsMoving();
  return slots;
}
