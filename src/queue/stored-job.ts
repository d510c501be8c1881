import { commandsOfJob } from '../contract/jobs.js';
import { isObject } from '../contract/parse.js';
import { id } from '../contract/values.js';
import type { Connection } from '../redis/connection.js';
import { scanPages } from '../store/walk.js';
import { queueKey } from './keys.js';

/** A job may carry a megabyte, so only a few are read at once. */
const JOBS_AT_ONCE = 16;

/** Read without BullMQ, which cannot open a job whose data is not JSON. */
interface StoredJob {
  jobId: string;
  name: string;
  data: string;
  failedReason: string | undefined;
}

/** Walks the jobs' own keys, which stay put while their ids move from one of BullMQ's lists to another. */
export async function* jobIdPages(redis: Connection, shop: string): AsyncGenerator<string[]> {
  const prefix = queueKey(redis, shop, '');
  const pages = scanPages((cursor, count) => redis.scan(cursor, 'MATCH', `${prefix}*`, 'COUNT', count, 'TYPE', 'hash'));
  for await (const [, names] of pages) if (names.length > 0) yield names.map((name) => name.slice(prefix.length));
}

export async function forEachJob(
  redis: Connection,
  shop: string,
  jobIds: string[],
  visit: (job: StoredJob) => unknown,
): Promise<void> {
  async function read(jobId: string): Promise<void> {
    const [name, data, failedReason] = await redis.hmget(queueKey(redis, shop, jobId), 'name', 'data', 'failedReason');
    await visit({ jobId, name: name ?? '', data: data ?? '', failedReason: failedReason ?? undefined });
  }
  for (let from = 0; from < jobIds.length; from += JOBS_AT_ONCE) {
    await Promise.all(jobIds.slice(from, from + JOBS_AT_ONCE).map(read));
  }
}

/** The values that a job's commands give for some id fields. A producer may have stored anything. */
export function idsInJob(name: string, data: string, fields: string[]): string[] {
  let commands;
  try {
    commands = commandsOfJob(name, JSON.parse(data));
  } catch {
    return [];
  }
  if (typeof commands === 'string') return [];
  return commands
    .filter(isObject)
    .flatMap((command) => fields.flatMap((field) => id.safeParse(command[field]).data ?? []));
}

/** How a job has ended, if it has. */
export async function readJobEnd(redis: Connection, shop: string, jobId: string) {
  const fields = ['name', 'returnvalue', 'failedReason', 'finishedOn'];
  const [name, returned, cause, finishedOn] = await redis.hmget(queueKey(redis, shop, jobId), ...fields);
  if (returned) return { returned: JSON.parse(returned) as unknown };
  if (cause && finishedOn) return { cause };
  return name ? 'queued' : 'gone';
}
