import { ArchiveAnswers } from '../../src/archive/answers.js';
import { Archiver } from '../../src/archive/archiver.js';
import { ArchiveDatabase } from '../../src/archive/database.js';
import { auditShop } from '../../src/operations/audit/index.js';
import { journal } from '../../src/store/journal.js';
import { afterwards, own } from '../faults/rig.js';
import { startPostgres } from '../support/postgres.js';
import { openShop, sharedRedisUrl } from '../support/shop.js';
import { justNow } from '../upkeep/fixtures.js';

/** A PostgreSQL for the tests of a file. */
export function postgresForFile() {
  const postgres = {};
  beforeAll(async () => Object.assign(postgres, await startPostgres()));
  afterAll(() => postgres.stop());
  return postgres;
}

/**
 * A shop whose worker has an archive, and whose client has only Redis. Nothing moves until `archive()`, unless
 * `archiveAfterMs` is given.
 */
export async function openArchived(postgresUrl, { url = sharedRedisUrl, ...options } = {}) {
  const database = new ArchiveDatabase(postgresUrl);
  const stores = { url, archive: database };
  const shop = await openShop({ url, redis: stores, ...options });
  const answers = new ArchiveAnswers({ url }, database, (name) => name === shop.name);
  await answers.start();
  return {
    ...shop,
    database,
    stores,
    /** Moves all that has settled. */
    async archive() {
      await justNow(shop);
      const archiver = new Archiver(shop.workers[0].engine, database, 0);
      const session = await shop.link.session();
      while ((await archiver.step(session)) || (await shop.redis.exists(journal.key(shop.keys))));
      while (await archiver.step(session));
    },
    problems: async () => (await auditShop(stores, shop.name)).problems,
    /** All that its archive has, of any version. */
    async text() {
      const all =
        'select key, value from stockade_archive.cells join stockade_archive.shops on id = shop where name = $1';
      return JSON.stringify(await database.run((query) => query(all, [shop.name])));
    },
    async close() {
      answers.close();
      await shop.close();
      await database.close();
    },
  };
}

/** The same for one test. It must pass the audit when the test ends. */
export async function archivedShop(postgresUrl, options?) {
  const shop = await own(openArchived(postgresUrl, options));
  afterwards(async () => expect(await shop.problems()).toEqual([]));
  return shop;
}
