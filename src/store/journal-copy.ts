import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';

const DROP_JOURNAL_COPY = luaBeside(import.meta.url, 'drop-journal-copy');

/** An erasure's copy of the journal, and its lease. The copy cannot expire, since Redis would free it in one go. */
export const journalCopyKeys = ({ prefix }: Keys) => [`${prefix}journal-copy`, `${prefix}journal-copier`] as const;

/** Deletes the copy, unless someone other than `token` holds the lease. */
export async function dropJournalCopy(redis: Redis, keys: Keys, token = ''): Promise<void> {
  await redis.eval(DROP_JOURNAL_COPY, 2, ...journalCopyKeys(keys), token);
}
