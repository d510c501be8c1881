import type { Redis } from 'ioredis';
import { z } from 'zod';
import type { CellRange } from '../../contract/archive.js';
import type { Keys } from '../../contract/names.js';
import { pair } from '../ids.js';
import type { Stored } from '../layout.js';
import { field } from '../packer.js';
import { type Read, readStoredRow, rowIn } from '../read-redis.js';
import { type RowOf, table } from '../table.js';

/** The key of the one row. A shop has it from just before its first move. */
export const STATE = 'state';

export const archiveState = table('archive', {
  noun: "The archive's",
  row: z.object({
    name: field.text,
    /** These three are its `ArchivePosition`. */
    archiveId: field.text,
    tag: field.text,
    number: field.count,
    /** The cursor of the last event that may have left Redis. Every later one is there. */
    eventsTo: field.text,
    movedAtMs: field.time,
    /** By table: how many rows have left it. One that left twice counts twice. */
    moved: z.record(field.text, field.count),
    /** A move that has begun. PostgreSQL may or may not have it. */
    pending: z.object({ tag: field.text, atMs: field.time }).optional(),
  }),
  key: ['name'],
});

export type ArchiveState = RowOf<typeof archiveState>;

export const readArchiveState = (redis: Redis, keys: Keys) => readStoredRow(redis, keys, archiveState, STATE);

/** For `readAtOnce`, whose reply `archiveStateIn` decodes. */
export const archiveStateRead = (keys: Keys): Read => ['HGET', archiveState.key(keys), STATE];
export const archiveStateIn = (stored: string | null) => rowIn(archiveState, STATE, stored);

/** The key of a row or an index entry in the archive. A group of an index has this name among the archived ids. */
export const cellKey = ({ keyName }: Stored, key: string) => pair(keyName, key);
export const keyInCell = ({ keyName }: Stored, cell: string) => cell.slice(keyName.length + 1);

/** Sorts just after every cell of a table or an index. */
export const pastCells = ({ keyName }: Stored) => `${keyName}\n`;

/** No key has a NUL, so nothing sorts between a key and this. */
export const justAfter = (key: string) => `${key}\x01`;

export const onlyCell = (key: string): CellRange => [key, justAfter(key), 1];

/** The cells between two bounds of ZRANGE BYLEX. */
export function cellsBetween(stored: Stored, [min, max]: readonly [string, string], count: number): CellRange {
  const at = (bound: string, isPast: boolean) => cellKey(stored, isPast ? justAfter(bound.slice(1)) : bound.slice(1));
  return [at(min, min[0] === '('), max === '+' ? pastCells(stored) : at(max, max[0] === '['), count];
}
