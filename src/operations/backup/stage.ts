import { existsSync } from 'node:fs';
import { cp, open, readdir, stat, symlink } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { type ArchiveDatabase, UnfitArchive } from '../../archive/database.js';
import { archiveBeside, loadArchives } from '../../archive/file.js';
import { messageOf } from '../../contract/errors.js';
import { keysOf, REMOVED } from '../../contract/names.js';
import { Converter } from '../../convert/converter.js';
import { serverProgram } from '../../local/installed.js';
import { AOF_DIR, RedisFiles } from '../../local/redis-files.js';
import { freePort, loopbackUrl, newSecret, startRedisServer } from '../../local/redis-server.js';
import { serverOptions } from '../../redis/address.js';
import { SingleConnection } from '../../redis/connection.js';
import { readInfo } from '../../redis/info.js';
import type { RedisTarget } from '../../redis/target.js';
import { holdDelivery } from '../../store/delivery-hold.js';
import { listKeys } from '../../store/shop-list.js';
import { findArchive } from '../archive.js';
import { type AuditOptions, type AuditReport, auditShop } from '../audit/index.js';
import { type Outlets, readOutlets, shopsIn } from './contents.js';

const MAGIC = /^(REDIS\d{4}|VALKEY\d{3})$/;
const MAGIC_BYTES = 9;
const POLL_MS = 20;

export interface StageOptions extends Pick<AuditOptions, 'onProgress'> {
  /** The snapshot's database whose shops are wanted. It is needed only where several have some. */
  db?: number;
  /** Where the archives of its shops are, or are to be loaded. */
  archive?: ArchiveDatabase | undefined;
}

export type RestoredShop = AuditReport & Outlets;

/** Loads a snapshot into a Redis of its own, holds and audits its shops there, and leaves it in `dir` as an AOF. */
export async function stage(
  file: string,
  dir: string,
  { db, archive, onProgress }: StageOptions,
): Promise<RestoredShop[]> {
  const { server, url } = await load(file, dir);
  const redis = new SingleConnection(serverOptions({ url }));
  try {
    const shops: RestoredShop[] = [];
    for (const shop of await bringShopsForward(redis, db)) {
      // The private Redis has no replica to wait for.
      await redis.del(keysOf(shop).replicated);
      await holdDelivery(redis, keysOf(shop), 'the shop was restored');
      const damage = await convertIfOld({ url }, shop);
      await findArchive(redis, { url, archive }, shop).catch(async (error: unknown) => {
        if (!(error instanceof UnfitArchive && existsSync(archiveBeside(file)))) throw error;
        await loadArchives(archive!, archiveBeside(file));
        await findArchive(redis, { url, archive }, shop);
      });
      const audit = await auditShop({ url, archive }, shop, { onProgress });
      const problemCount = damage.length + audit.problemCount;
      const verdict = { ok: problemCount === 0, problems: [...damage, ...audit.problems], problemCount };
      shops.push({ ...audit, ...verdict, ...(await readOutlets(redis, shop)) });
    }
    await redis.del(listKeys.replicated);
    if (!(await writeAof(redis))) {
      await server.stop('SIGKILL');
      throw new Error(`Redis could not write the data. ${await server.ended}`);
    }
    await server.stop();
    if (server.process.exitCode !== 0) throw new Error(`Redis did not stop cleanly. ${await server.ended}`);
    return shops;
  } finally {
    redis.close();
    await server.stop('SIGKILL');
  }
}

/** Only a shop in today's format can be audited. Resolves with what was set aside, which the audit cannot see. */
async function convertIfOld(target: RedisTarget, shop: string) {
  const converter = new Converter(target, shop);
  const damage: AuditReport['problems'] = [];
  converter.on('damage', ({ keptIn, cause }) =>
    damage.push({ invariant: 'storage', message: `Damaged data is set aside in ${keptIn}: ${cause}` }),
  );
  // Nobody would bring this Redis back.
  converter.once('outage', () => converter.close());
  await converter.run().finally(() => converter.close());
  return damage;
}

async function linkSnapshot(file: string, dir: string): Promise<void> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(MAGIC_BYTES)).finally(() => handle.close());
  if (!MAGIC.test(buffer.toString('latin1'))) throw new Error('It is not a Redis snapshot (an RDB file).');
  await symlink(resolve(file), join(dir, 'dump.rdb'));
}

/** A copy, since Redis writes to an AOF that it has loaded. */
async function copyAof(folder: string, dir: string): Promise<void> {
  const names = (await readdir(folder)).filter((name) => name.startsWith('appendonly.aof') || name === 'lengths');
  for (const name of names) await cp(join(folder, name), join(dir, AOF_DIR, name), { dereference: true });
  if (names.length === 0 || new RedisFiles(dir).damage({ mustExist: true }))
    throw new Error('It is a folder, but not a whole append-only one such as a restore keeps aside.');
}

async function load(file: string, dir: string) {
  const isAof = (await stat(file)).isDirectory();
  await (isAof ? copyAof : linkSnapshot)(file, dir);

  const program = serverProgram();
  const [port, requirepass] = [await freePort(), newSecret()];
  const settings = { dir, port, requirepass, appendonly: isAof ? 'yes' : 'no', 'sanitize-dump-payload': 'yes' };
  try {
    return { server: await startRedisServer(settings, { throwaway: true }), url: loopbackUrl(port, requirepass) };
  } catch (error) {
    const cause = /RDB format version|Wrong signature/.test(messageOf(error))
      ? `It comes from a newer server than the ${program} on PATH, or another kind: install one like its source.`
      : `${program} cannot load it: it is damaged or cut short, unless these lines say otherwise.`;
    throw new Error(`${cause} ${messageOf(error)}`, { cause: error });
  }
}

/** Makes the database that has the shops number 0, which is the one that is served, and names them. */
async function bringShopsForward(redis: Redis, wanted: number | undefined): Promise<string[]> {
  const found = new Map<number, string[]>();
  for (const name of Object.keys(await readInfo(redis, 'keyspace'))) {
    const db = Number(name.slice('db'.length));
    await redis.select(db);
    const served = await shopsIn(redis);
    const formats = await Promise.all(served.map((shop) => redis.get(keysOf(shop).format)));
    const shops = served.filter((_, i) => formats[i] !== REMOVED);
    if (shops.length > 0 && db === (wanted ?? db)) found.set(db, shops);
  }
  const [first, second] = found;
  if (!first) throw new Error(`It holds no shop${wanted === undefined ? '' : ` in database ${wanted}`}.`);
  if (second) throw new Error(`It has shops in databases ${[...found.keys()].join(' and ')}: choose one with --db.`);
  const [db, shops] = first;
  await redis.swapdb(0, db);
  await redis.select(0);
  return shops;
}

async function writeAof(redis: Redis): Promise<boolean> {
  await redis.config('SET', 'appendonly', 'yes');
  for (;;) {
    const info = await readInfo(redis, 'persistence');
    if (info.aof_last_bgrewrite_status !== 'ok') return false;
    if (info.aof_rewrite_in_progress === '0' && info.aof_rewrite_scheduled === '0') return true;
    await sleep(POLL_MS);
  }
}
