import { hash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { z } from 'zod';
import type { Keys } from '../contract/names.js';
import type { Cache } from './cache.js';
import { remembering } from './ids.js';
import { bucketAt, parentOf } from './linear-hashing.js';
import { field } from './packer.js';
import { readStoredRow, readStoredTexts, rowIn } from './read-redis.js';
import { table } from './table.js';
import { PENDING } from './workspace.js';
import { writer } from './writer.js';

/*
 * A set of ids that only grows, each kept as the start of its SHA-256. A field of its own would cost an id five times
 * that, so they are strung together in numbered buckets, which grow in number by linear hashing.
 */

const MOST_SPLITS_AT_ONCE = 512;
const MOST_BUCKETS = 2 ** 31;

export const EMPTY = { name: 'size', ids: 0, buckets: 1 };

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';

const VALUES = Uint8Array.from({ length: 128 }, (_, code) => DIGITS.indexOf(String.fromCharCode(code)));

/** The last 32 of the first 36 bits, as a number. Every command needs it, so it makes no Buffer. */
function addressOf(fingerprint: string): number {
  let address = 0;
  for (let i = 0; i < 6; i++) address = (address << 6) | VALUES[fingerprint.charCodeAt(i)]!;
  return address;
}

export const bucketOf = (fingerprint: string, buckets: number) => bucketAt(addressOf(fingerprint), buckets);

/** An id as one set looks for it. */
export class HashedId {
  private buckets = 0;
  private bucket = '';

  constructor(readonly fingerprint: string) {}

  /** It is asked several times for each command, and a string that is built anew is slow to look up. */
  bucketAmong(buckets: number): string {
    if (buckets !== this.buckets) [this.buckets, this.bucket] = [buckets, bucketOf(this.fingerprint, buckets)];
    return this.bucket;
  }
}

export class IdSet {
  /** One row. A set that is empty has none. */
  readonly size;
  readonly buckets;
  /** A command's id is looked for when its rows are asked for, and again when it is decided. */
  private readonly hashRecent = remembering((id: string) => this.hash(id), 4_096);

  /** `length` is that of a fingerprint, in characters of six bits. */
  constructor(
    readonly adjective: string,
    private readonly length: number,
    private readonly idsPerBucket: number,
  ) {
    this.size = table(`${adjective}-ids-size`, {
      noun: `The count of ${adjective} ids`,
      row: z.object({ name: field.text, ids: field.count, buckets: z.int().min(1).max(MOST_BUCKETS) }),
      key: ['name'],
    });
    this.buckets = table(`${adjective}-ids`, {
      noun: `The bucket of ${adjective} ids`,
      row: z.object({ bucket: field.text, fingerprints: field.text }),
      key: ['bucket'],
      transient: true,
      // Each new command reads a bucket and each moved row writes one, so they are spared JSON.
      codec: {
        write: ({ fingerprints }) => writer.raw(fingerprints),
        decode(bucket, fingerprints) {
          if (fingerprints.length % length > 0 || !/^[\w-]+$/.test(fingerprints)) throw new Error('Not fingerprints');
          return { bucket, fingerprints };
        },
      },
    });
  }

  /** For a caller that has many ids at once, and would push those of commands out of the recent ones. */
  hash(id: string): HashedId {
    return new HashedId(hash('sha256', id, 'base64url').slice(0, this.length));
  }

  prefetch(draft: Cache, id: string | HashedId): void {
    const size = this.size(draft).prefetch(EMPTY.name);
    if (size) this.buckets(draft).prefetch(this.hashed(id).bucketAmong(size.buckets));
  }

  has(draft: Cache, id: string | HashedId): boolean {
    const size = this.size(draft).get(EMPTY.name);
    if (!size) return false;
    const hashed = this.hashed(id);
    return this.holds(this.buckets(draft).get(hashed.bucketAmong(size.buckets)), hashed);
  }

  /** Like `has`, but what is not loaded yet is only asked for, and is no miss. */
  peek(draft: Cache, id: string): boolean | typeof PENDING {
    const size = this.size(draft).peek(EMPTY.name);
    if (size === undefined || size === PENDING) return size ?? false;
    const hashed = this.hashed(id);
    const bucket = this.buckets(draft).peek(hashed.bucketAmong(size.buckets));
    return bucket === PENDING ? PENDING : this.holds(bucket, hashed);
  }

  /** Says whether the id is new. */
  add(draft: Cache, id: string | HashedId): boolean {
    const { name, ids, buckets } = this.size(draft).get(EMPTY.name) ?? EMPTY;
    const hashed = this.hashed(id);
    const bucket = hashed.bucketAmong(buckets);
    const row = this.buckets(draft).get(bucket);
    if (this.holds(row, hashed)) return false;
    this.store(draft, bucket, (row?.fingerprints ?? '') + hashed.fingerprint);
    this.size(draft).set({ name, ids: ids + 1, buckets });
    return true;
  }

  /** Adds buckets, so that there is room for some more ids. */
  makeRoom(draft: Cache, more: number): void {
    const size = this.size(draft).get(EMPTY.name) ?? EMPTY;
    const wanted = Math.min(Math.ceil((size.ids + more) / this.idsPerBucket), size.buckets + MOST_SPLITS_AT_ONCE);
    for (let bucket = size.buckets; bucket < wanted; bucket++) {
      const [parent, child] = [parentOf(bucket), String(bucket)];
      let [kept, moved] = ['', ''];
      for (const fingerprint of this.fingerprintsIn(this.buckets(draft).get(parent)?.fingerprints ?? '')) {
        if (bucketOf(fingerprint, bucket + 1) === child) moved += fingerprint;
        else kept += fingerprint;
      }
      this.store(draft, parent, kept);
      this.store(draft, child, moved);
    }
    this.size(draft).set({ ...size, buckets: Math.max(size.buckets, wanted) });
  }

  /** Those of some ids that it has, read outside a commit. */
  async find(redis: Redis, keys: Keys, ids: readonly string[]): Promise<Set<string>> {
    const readSize = () => readStoredRow(redis, keys, this.size, EMPTY.name);
    for (let size = ids.length > 0 && (await readSize()); size;) {
      const { buckets } = size;
      const names = ids.map((id) => this.hashed(id).bucketAmong(buckets));
      // Buckets are small, so one read has them all.
      const [texts, sizeAfter] = await Promise.all([
        readStoredTexts(redis, keys, this.buckets, names, Number.MAX_SAFE_INTEGER),
        readSize(),
      ]);
      if ((size = sizeAfter)?.buckets !== buckets) continue;
      return new Set(ids.filter((id, i) => this.holds(rowIn(this.buckets, names[i]!, texts[i]), this.hashed(id))));
    }
    return new Set();
  }

  fingerprintsIn(bucket: string): string[] {
    const { length } = this;
    return Array.from({ length: bucket.length / length }, (_, i) => bucket.slice(i * length, (i + 1) * length));
  }

  private hashed(id: string | HashedId): HashedId {
    return typeof id === 'string' ? this.hashRecent(id) : id;
  }

  private holds(row: { fingerprints: string } | undefined, { fingerprint }: HashedId): boolean {
    if (!row) return false;
    let at = -1;
    do at = row.fingerprints.indexOf(fingerprint, at + 1);
    while (at % this.length > 0);
    return at >= 0;
  }

  private store(draft: Cache, bucket: string, fingerprints: string): void {
    if (fingerprints) this.buckets(draft).set({ bucket, fingerprints });
    else this.buckets(draft).delete(bucket);
  }
}

/** The accepted ids that were pruned. A false match would reject a new command, so each has 84 bits. */
export const prunedIds = new IdSet('pruned', 14, 14);

/** What the archive may have. A false match only costs a query, so 48 bits are enough. */
export const archivedIds = new IdSet('archived', 8, 32);
