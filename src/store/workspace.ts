import type { Redis } from 'ioredis';

/** One Redis command, run once for each key. The arguments are shared out evenly among the keys. */
export interface Write {
  command: 'HSET' | 'HDEL' | 'SADD' | 'SREM' | 'ZADD' | 'ZREM' | 'XADD';
  keys: string[];
  args: string[];
}

/** Lua's `unpack` fails at about 8,000 values. Even, so that pairs stay together. */
const ARGS_PER_CALL = 2_000;

export function writeToKey(writes: Write[], command: Write['command'], key: string, args: string[]): void {
  for (let from = 0; from < args.length; from += ARGS_PER_CALL) {
    writes.push({ command, keys: [key], args: args.slice(from, from + ARGS_PER_CALL) });
  }
}

/** A piece of a draft that loads from Redis and remembers what is to be written back. */
export interface Part {
  /** Starts loading what was asked for, if anything was. */
  load?(redis: Redis): Promise<unknown> | undefined;
  /** Builds on the same part of the draft before, whose commit may not have reached Redis yet. */
  follow?(previous: this | undefined): void;
  /** Forgets every change, and keeps what was loaded. */
  reset(): void;
  collect?(writes: Write[]): void;
}

/** Interrupts a rule that reads something not yet loaded. One instance, since building a stack trace is slow. */
export const NOT_LOADED = new Error('Not loaded yet');

export function wrongType(key: string): Error {
  return new Error(`The Redis key ${JSON.stringify(key)} holds the wrong type of value`);
}

/** Turns a wrong type into a value, so that it fails only the commands that read that key. */
export function catchWrongType(key: string) {
  return (error: Error): Error => {
    if (error.message.startsWith('WRONGTYPE')) return wrongType(key);
    throw error;
  };
}

/** What the parts of one draft share: the list of them, and the counts that keep a commit bounded. */
export class Workspace {
  readonly parts: Part[] = [];
  /** Whether any part has something to load. */
  loading = false;
  /** What the next load will read. */
  cellsRead = 0;
  keysRead = 0;
  /** Rises with every change, even to a value that was changed before. */
  changes = 0;
  cellsWritten = 0;
  keysWritten = 0;
  bytesWritten = 0;

  async load(redis: Redis): Promise<void> {
    this.loading = false;
    this.cellsRead = this.keysRead = 0;
    await Promise.all(this.parts.flatMap((part) => part.load?.(redis) ?? []));
  }

  follow(previous: Workspace | undefined): void {
    this.parts.forEach((part, i) => part.follow?.(previous?.parts[i]));
  }

  reset(): void {
    this.cellsWritten = this.keysWritten = this.bytesWritten = 0;
    for (const part of this.parts) part.reset();
  }
}
