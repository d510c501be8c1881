import type { Redis } from 'ioredis';
import { readInfo } from '../redis/info.js';
import { pairsIn, scanPages, type ScanReply } from '../store/walk.js';
import { catchWrongType, type Write } from '../store/workspace.js';

/* Where the entries of an old key come from, a page at a time. */

export type Entry = [name: string, value: string];

/** The position after the last page. */
const END = 'end';
const ENTRIES_AT_ONCE = 2_000;

export interface Page {
  entries: Entry[];
  /** Where to go on from. Without one, a resumed run reads the page before this one again. */
  position?: string | undefined;
}

export interface Source {
  /** What follows the shop's prefix. One that ends in a colon begins the name of a key for each id. */
  keyName: string;
  type: keyof typeof SIZE;
  /** What deletes the entries that were converted. A public key has none. */
  remove?: Write['command'];
  /** A position may mean nothing to another server. It is empty at first. */
  pages(redis: Redis, key: string, position: string): AsyncIterable<Page>;
}

export const SIZE = { hash: 'hlen', set: 'scard', zset: 'zcard', stream: 'xlen' } as const;

/** What is converted leaves the hash, so a resumed run needs no cursor. */
export const hashAt = (keyName: string): Source => ({
  keyName,
  type: 'hash',
  remove: 'HDEL',
  async *pages(redis, key) {
    let before = new Map<string, string>();
    for await (const [, flat] of scanPages((cursor, count) => redis.hscan(key, cursor, 'COUNT', count))) {
      // A page is read before the last one has left the hash, and a scan goes back a little when the hash shrinks.
      const page = new Map(pairsIn(flat));
      yield { entries: [...page].filter(([name]) => !before.has(name)) };
      before = page;
    }
  },
});

/** Reads stay short even while entries are small, since the next ones may have 64 KiB each. */
const IN_ORDER = { mostRead: 256, pageBytes: 512 * 1024 };

/** `read` gives some entries after a bound. */
async function* inOrder(from: string, read: (bound: string, count: number) => Promise<Entry[]>) {
  const after = (entries: Entry[]) => `(${entries.at(-1)![0]}`;
  const reads = scanPages(async (bound, count): Promise<ScanReply> => {
    const entries = await read(bound, Math.min(count, IN_ORDER.mostRead));
    return [entries.length > 0 ? after(entries) : '0', entries.flat()];
  }, from);
  let [entries, bytes]: [Entry[], number] = [[], 0];
  for await (const [, flat] of reads) {
    for (const entry of pairsIn(flat)) {
      bytes += entry[0].length + entry[1].length;
      if (entries.push(entry) < ENTRIES_AT_ONCE && bytes < IN_ORDER.pageBytes) continue;
      yield { entries, position: after(entries) };
      [entries, bytes] = [[], 0];
    }
  }
  if (entries.length > 0) yield { entries, position: after(entries) };
}

/** The members of a sorted set, up to a bound. */
export const indexAt = (keyName: string, end = '+'): Source => ({
  keyName,
  type: 'zset',
  remove: 'ZREM',
  pages: (redis, key, position) =>
    inOrder(position || '-', async (bound, count) =>
      (await redis.zrangebylex(key, bound, end, 'LIMIT', 0, count)).map((member) => [member, '']),
    ),
});

/** An entry's fields and values are joined with line feeds. */
export const streamAt = (keyName: string): Source => ({
  keyName,
  type: 'stream',
  remove: 'XDEL',
  pages: (redis, key, position) =>
    inOrder(position || '-', async (bound, count) =>
      (await redis.xrange(key, bound, '+', 'COUNT', count)).map(([id, fields]) => [id, fields.join('\n')]),
    ),
});

/** Scans what stays in place. Another server starts over, so converting an entry twice must do no harm. */
async function* resumable(redis: Redis, position: string, scan: (cursor: string, count: number) => Promise<ScanReply>) {
  if (position === END) return;
  const { run_id: server } = await readInfo(redis, 'server');
  const [savedOn, from] = position.split(' ');
  for await (const [cursor, found] of scanPages(scan, savedOn === server ? from : '0')) {
    yield { found, position: cursor === '0' ? END : `${server} ${cursor}` };
  }
}

export const publicScores = (keyName: string): Source => ({
  keyName,
  type: 'zset',
  async *pages(redis, key, from) {
    const scan = (cursor: string, count: number) => redis.zscan(key, cursor, 'COUNT', count);
    for await (const { found, position } of resumable(redis, from, scan)) yield { entries: pairsIn(found), position };
  },
});

/** Stands for the value of a key that has the wrong type. No id or amount is spelled so. */
export const WRONG_TYPE = '\0';

const MEMBERS_AT_ONCE = 64;

type ReadKey = (redis: Redis, key: string, cursor: string) => Promise<[cursor: string, values: string[]]>;

const READ_KEY = {
  user: async (redis, key) => ['0', [JSON.stringify(await redis.hmget(key, 'funds', 'name'))]],
  members: (redis, key, cursor) => redis.sscan(key, cursor, 'COUNT', MEMBERS_AT_ONCE),
  nothing: () => Promise.resolve(['0', ['']]),
} satisfies Record<string, ReadKey>;

/** The keys under a prefix, each as entries that are named by its id. */
export const keysAt = (keyName: string, what: keyof typeof READ_KEY): Source => ({
  keyName,
  type: what === 'members' ? 'set' : 'hash',
  async *pages(redis, prefix, from) {
    const read: ReadKey = READ_KEY[what];
    const scan = (cursor: string, count: number) => redis.scan(cursor, 'MATCH', `${prefix}*`, 'COUNT', count);
    for await (const { found, position } of resumable(redis, from, scan)) {
      const unread = new Map(found.map((key) => [key, '0']));
      const entries: Entry[] = [];
      do {
        const reads = [...unread].map(async ([key, cursor]) => {
          const reply = await read(redis, key, cursor).catch(catchWrongType(key));
          const [next, values] = reply instanceof Error ? ['0', [WRONG_TYPE]] : reply;
          for (const value of values) entries.push([key.slice(prefix.length), value]);
          if (next === '0') unread.delete(key);
          else unread.set(key, next);
        });
        await Promise.all(reads);
        while (entries.length > ENTRIES_AT_ONCE) yield { entries: entries.splice(0, ENTRIES_AT_ONCE) };
      } while (unread.size > 0);
      yield { entries, position };
    }
  },
});
