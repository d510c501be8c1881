import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { ArchiveDatabase, UnfitArchive } from '../../dist/archive/database.js';
import { keysOf } from '../../dist/contract/names.js';
import { readArchiveState } from '../../dist/store/archive/state.js';
import { startPostgres } from '../support/postgres.js';
import { eventually } from '../support/redis-node.js';

/** Most commands that name an earlier order or id then need the archive. */
const AFTER_MS = 300;

const NEWEST = `
  select distinct on (key) key, value from stockade_archive.cells
  where shop = any(array(select id from stockade_archive.shops where name = $1)) and key = any($2) order by key, move desc`;

/** The checks read every order and result, and a transaction for each would cost more than the whole load. */
class GatheringDatabase extends ArchiveDatabase {
  #gathering;

  /** Reads of one cell each that come together share a query. */
  async read(query) {
    const { position, ranges, backwards } = query;
    if (ranges.length !== 1 || ranges[0][2] !== 1 || backwards) return super.read(query);
    if (this.#gathering?.tag !== position.tag) {
      const next = (this.#gathering = { tag: position.tag, ranges: [] });
      next.found = sleep(2).then(() => {
        if (this.#gathering === next) this.#gathering = undefined;
        return super.read({ position, ranges: next.ranges, backwards, bytes: 2 ** 30 });
      });
    }
    const place = this.#gathering.ranges.push(ranges[0]) - 1;
    return [(await this.#gathering.found)[place]];
  }
}

/** A round's PostgreSQL. It is away until `open`, since a shop that has an archive cannot be pruned. */
export class Archive {
  #isOpen = false;

  async create() {
    this.postgres = await startPostgres();
    await this.postgres.crash();
    this.database = new GatheringDatabase(this.postgres.url);
    this.env = { STOCKADE_ARCHIVE_URL: this.postgres.url, STOCKADE_ARCHIVE_AFTER_MS: String(AFTER_MS) };
    return this;
  }

  async open() {
    if (this.#isOpen) return;
    this.#isOpen = true;
    await this.postgres.start();
    await this.database.checkServer();
  }

  /** The latest version of each of some rows, straight from PostgreSQL. */
  async read(shop, table, ids) {
    const keys = ids.map((id) => `table:${table}\t${id}`);
    // Its connections go by the index, even while PostgreSQL has no statistics.
    const cells = await this.database.run((query) => query(NEWEST, [shop, keys]), undefined, 'reads');
    const found = new Map(cells.map(({ key, value }) => [key, value]));
    return keys.map((key) => found.get(key));
  }

  /** For the evidence. Gives nothing if no shop got as far as having an archive. */
  async everyCell() {
    if (!this.#isOpen) return [];
    return this.postgres.query(
      'select name, cells.* from stockade_archive.cells join stockade_archive.shops on id = shop',
    );
  }

  /** Takes a lock on the cells, and waits until it holds something up. Gives what lets go of it. */
  async lock(mode) {
    const client = new pg.Client(this.postgres.url).on('error', () => undefined);
    await client.connect();
    await client.query(`begin; lock table stockade_archive.cells in ${mode} mode`);
    const waiting = "select from pg_locks where not granted and relation = 'stockade_archive.cells'::regclass";
    await eventually('a move', async () => (await client.query(waiting)).rowCount > 0);
    return () => client.end();
  }
}

/** Kills PostgreSQL while it has a move that it has not committed. Sales must go on, and no row may have left for it. */
export async function killPostgres({ archive, traffic, topology, random }) {
  const unlock = await archive.lock('share');
  await sleep(random.between(100, 500));
  await archive.postgres.crash();
  await unlock();
  const before = traffic.map(({ answers }) => answers);
  await sleep(random.between(500, 2_000));
  await eventually('results without PostgreSQL', () => traffic.some(({ answers }, i) => answers > before[i]));
  await archive.postgres.start();

  for (const { shop, violations } of traffic) {
    const state = await (await topology.primaryOf(shop)).using((redis) => readArchiveState(redis, keysOf(shop)));
    const fits = (error) => error instanceof UnfitArchive && !void violations.add('lost-from-archive', error.message);
    if (state) await eventually('PostgreSQL to answer', () => archive.database.check(state).then(() => true, fits));
  }
}

/** For less time than a query may take, or for more. */
export async function stallPostgres({ archive, random }) {
  const unlock = await archive.lock('access exclusive');
  await sleep(random.pick([1_000, 3_500]));
  await unlock();
}
