import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import type { Page } from '../contract/reads.js';
import type { Codec } from './codecs.js';
import type { Stored } from './declare.js';
import { badCursor, pageOf, readCursor, writeCursor } from './paging.js';
import { lexRange } from './sorted-index.js';

/** A page of the members of one group of a sorted index. `kind` tells its cursors from those of other reads. */
export async function readGroup(
  redis: Redis,
  key: string,
  group: string,
  kind: string,
  { cursor, limit }: { cursor?: string | null | undefined; limit: number },
): Promise<Page<string>> {
  const after = readCursor(kind, cursor);
  if (after !== undefined && !after.startsWith(`${group}\t`)) throw badCursor();
  const members = await redis.zrangebylex(key, ...lexRange(group, after), 'LIMIT', 0, limit + 1);
  return pageOf(members, limit, (last) => writeCursor(kind, last));
}

/** The values that a hash has under these fields, in their order. */
export async function readValues<T>(redis: Redis, keys: Keys, table: Stored & { codec: Codec<T> }, fields: string[]) {
  const stored = fields.length > 0 ? await redis.hmget(table.key(keys), ...fields) : [];
  return new Map(stored.flatMap((text, i) => (text === null ? [] : [[fields[i]!, table.codec.decode(text)] as const])));
}
