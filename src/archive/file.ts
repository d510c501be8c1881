import { createReadStream } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import type { ArchivePosition } from '../contract/archive.js';
import { messageOf } from '../contract/errors.js';
import { type Query, TIMEOUT_MS } from '../postgres/transaction.js';
import { type ArchiveDatabase, UnfitArchive } from './database.js';
import * as sql from './sql.js';

/*
 * The archives of some shops, with all their versions, as gzipped lines. The first is `FIRST_LINE`. Each other is a
 * word, a space and JSON: `shop`, and then any number of `cells` and `moves` of that shop.
 */

const FIRST_LINE = 'stockade archive 1';
const ROWS_PER_LINE = 200;

export const archiveBeside = (snapshot: string) => `${snapshot}.archive`;

interface SavedShop {
  archiveId: string;
  name: string;
  /** That of its last move. */
  tag: string;
}

const SHOP = `
  select s.id, archive_id as "archiveId", name,
    (select tag from stockade_archive.moves where shop = s.id order by number desc limit 1)
  from stockade_archive.shops s where id = (select shop from (${sql.MOVE}) m)`;

const LINES = {
  cells: `select json_build_array(key, move, value)::text as row from stockade_archive.cells where shop = $1`,
  moves: `select json_build_array(number, tag, gaps::text, at)::text as row from stockade_archive.moves where shop = $1`,
};

const ADD: Record<string, string> = {
  cells: sql.ADD_VERSIONS,
  moves: `insert into stockade_archive.moves
    select $1, (m->>0)::bigint, m->>1, (m->>2)::int8range[], (m->>3)::timestamptz from json_array_elements($2) m`,
};

async function* linesOf(query: Query, positions: ArchivePosition[]): AsyncGenerator<string> {
  yield `${FIRST_LINE}\n`;
  for (const { tag } of positions) {
    const { id, ...shop } = (await query<SavedShop & { id: number }>(SHOP, [tag]))[0]!;
    yield `shop ${JSON.stringify(shop)}\n`;
    for (const [word, select] of Object.entries(LINES)) {
      await query(`declare saved no scroll cursor for ${select}`, [id]);
      for (let rows; (rows = await query<{ row: string }>(`fetch ${ROWS_PER_LINE} from saved`)).length > 0;) {
        yield `${word} [${rows.map(({ row }) => row).join()}]\n`;
      }
      await query('close saved');
    }
  }
}

/** Writes the archives that have some positions, all as they are at one moment. Resolves with the bytes. */
export async function saveArchives(database: ArchiveDatabase, positions: ArchivePosition[], file: FileHandle) {
  let bytes = 0;
  await database.run(async (query) => {
    await query('set transaction isolation level repeatable read, read only; set local enable_seqscan = on');
    await pipeline(linesOf(query, positions), createGzip({ level: 1 }), async (parts: AsyncIterable<Buffer>) => {
      for await (const part of parts) bytes += (await file.appendFile(part), part.length);
    });
  }, TIMEOUT_MS.long);
  return bytes;
}

/**
 * Loads the archives of a file, whole or not at all, and names their shops. It passes over those that the database has
 * already, and adds the others beside whatever it has of them, so nothing is lost.
 */
export function loadArchives(database: ArchiveDatabase, path: string): Promise<string[]> {
  return database.run(async (query) => {
    const unreadable = (why: string) => new UnfitArchive(`${path} is not an archive that Stockade saved whole: ${why}`);
    const loaded: string[] = [];
    let [isFirst, id]: [boolean, number?] = [true];
    async function load(input: NodeJS.ReadableStream): Promise<void> {
      for await (const line of createInterface({ input, crlfDelay: Infinity })) {
        const [word, json] = [line.slice(0, line.indexOf(' ')), line.slice(line.indexOf(' ') + 1)];
        if (isFirst ? line !== FIRST_LINE : word !== 'shop' && !Object.hasOwn(ADD, word))
          throw unreadable('it has an unknown line');
        isFirst = false;
        if (word === 'shop') {
          const { archiveId, name, tag } = JSON.parse(json) as SavedShop;
          const isThere = (await query(sql.MOVE, [tag])).length > 0;
          id = isThere ? undefined : (await query<{ id: number }>(sql.ADD_SHOP, [archiveId, name]))[0]!.id;
          if (!isThere) loaded.push(name);
        } else if (id !== undefined) await query(ADD[word]!, [id, json]);
      }
    }
    await query('set local synchronous_commit = on; set local idle_in_transaction_session_timeout = 0');
    await pipeline(createReadStream(path), createGunzip(), load as never).catch((error: NodeJS.ErrnoException) => {
      throw /^(Z_|E[A-Z]+$)/.test(error.code ?? '') && !error.syscall?.match(/connect|write/)
        ? unreadable(messageOf(error))
        : error;
    });
    if (isFirst) throw unreadable('it is empty');
    return loaded;
  }, TIMEOUT_MS.long);
}
