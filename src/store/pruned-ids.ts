import { hash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { type Codec, wholeNumber } from './codecs.js';
import { hashTable } from './declare.js';
import { perDraft } from './draft.js';
import { HashTable } from './table.js';

/*
 * The accepted ids that were pruned, each as 84 bits of its SHA-256. A field of its own would cost an id five
 * times that, so they are strung together in numbered buckets. The table grows by linear hashing: each new bucket
 * takes half of one older bucket, so growing never touches the rest.
 */

const FINGERPRINT_LENGTH = 14;
const IDS_PER_BUCKET = 14;
const MOST_SPLITS_AT_ONCE = 256;
const MOST_BUCKETS = 2 ** 31;

/** The field that holds the table's size. A shop that was never pruned has none. */
export const SIZE = 'size';

interface Size {
  ids: number;
  buckets: number;
}

const EMPTY: Size = { ids: 0, buckets: 1 };

export const asSize: Codec<Size> = {
  encode: ({ ids, buckets }) => `${ids}\t${buckets}`,
  decode(stored) {
    const [ids, buckets = 0] = stored.split('\t').map(wholeNumber);
    if (buckets < 1 || buckets > MOST_BUCKETS) throw new Error('Not a count of buckets');
    return { ids: ids!, buckets };
  },
};

export const asBucket: Codec<string> = {
  encode: (bucket) => bucket,
  decode(stored) {
    if (stored.length % FINGERPRINT_LENGTH !== 0) throw new Error('Not a whole number of fingerprints');
    return stored;
  },
};

const fingerprintOf = (id: string) => hash('sha256', id, 'base64url').slice(0, FINGERPRINT_LENGTH);

export const fingerprintsIn = (bucket: string) =>
  Array.from({ length: bucket.length / FINGERPRINT_LENGTH }, (_, i) =>
    bucket.slice(i * FINGERPRINT_LENGTH, (i + 1) * FINGERPRINT_LENGTH),
  );

/** A match across two fingerprints is no likelier than any other false one. */
const holds = (bucket: string | undefined, fingerprint: string) => bucket?.includes(fingerprint) ?? false;

const highestBit = (number: number) => 0x8000_0000 >>> Math.clz32(number);

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';

const VALUES = Uint8Array.from({ length: 128 }, (_, code) => DIGITS.indexOf(String.fromCharCode(code)));

/** The last 32 of the first 36 bits, as a number. Every command of a pruned shop needs it, so it makes no Buffer. */
function addressOf(fingerprint: string): number {
  let address = 0;
  for (let i = 0; i < 6; i++) address = (address << 6) | VALUES[fingerprint.charCodeAt(i)]!;
  return address;
}

export function bucketOf(fingerprint: string, buckets: number): string {
  const half = highestBit(buckets);
  const number = (addressOf(fingerprint) & (2 * half - 1)) >>> 0;
  return String(number < buckets ? number : number - half);
}

/** The bucket that a new one takes its share from. */
const parentOf = (bucket: number) => String(bucket - highestBit(bucket));

/** The numbers of the buckets to add, so that the table has room for some more ids. */
function bucketsToAdd({ ids, buckets }: Size, more: number): number[] {
  const length = Math.min(Math.ceil((ids + more) / IDS_PER_BUCKET) - buckets, MOST_SPLITS_AT_ONCE);
  return Array.from({ length }, (_, i) => buckets + i);
}

const sizes = hashTable('pruned-ids', asSize, { hinted: true });
export const prunedIdBuckets = hashTable('pruned-ids', asBucket);

class PrunedIds {
  private readonly fingerprints = new Map<string, string>();

  constructor(
    private readonly size: HashTable<Size>,
    private readonly buckets: HashTable<string>,
  ) {}

  peek(id: string): void {
    const size = this.size.peek(SIZE);
    if (size) this.buckets.peek(bucketOf(this.fingerprint(id), size.buckets));
  }

  has(id: string): boolean {
    const size = this.size.get(SIZE);
    if (!size) return false;
    const fingerprint = this.fingerprint(id);
    return holds(this.buckets.get(bucketOf(fingerprint, size.buckets)), fingerprint);
  }

  add(id: string): void {
    const { ids, buckets } = this.size.get(SIZE) ?? EMPTY;
    const fingerprint = this.fingerprint(id);
    const bucket = bucketOf(fingerprint, buckets);
    this.buckets.set((this.buckets.get(bucket) ?? '') + fingerprint, bucket);
    this.size.set({ ids: ids + 1, buckets }, SIZE);
  }

  peekRoom(more: number): void {
    for (const added of bucketsToAdd(this.size.peek(SIZE) ?? EMPTY, more)) this.buckets.peek(parentOf(added));
  }

  makeRoom(more: number): void {
    const size = this.size.get(SIZE) ?? EMPTY;
    const added = bucketsToAdd(size, more);
    for (const bucket of added) {
      const [parent, child] = [parentOf(bucket), String(bucket)];
      let [kept, moved] = ['', ''];
      for (const fingerprint of fingerprintsIn(this.buckets.get(parent) ?? '')) {
        if (bucketOf(fingerprint, bucket + 1) === child) moved += fingerprint;
        else kept += fingerprint;
      }
      this.store(parent, kept);
      // Even if it is empty, so that the steps which follow need not load it.
      this.store(child, moved);
    }
    this.size.set({ ids: size.ids, buckets: size.buckets + added.length }, SIZE);
  }

  private store(bucket: string, fingerprints: string): void {
    if (fingerprints) this.buckets.set(fingerprints, bucket);
    else this.buckets.delete(bucket);
  }

  private fingerprint(id: string): string {
    let fingerprint = this.fingerprints.get(id);
    if (!fingerprint) this.fingerprints.set(id, (fingerprint = fingerprintOf(id)));
    return fingerprint;
  }
}

export const prunedIds = perDraft((draft) => new PrunedIds(sizes(draft), prunedIdBuckets(draft)));

/** Those of some ids that were pruned, read outside a transaction. `size` is the table's, as last read. */
export async function findPruned(redis: Redis, key: string, ids: string[], size: string | null): Promise<Set<string>> {
  if (size === null || ids.length === 0) return new Set();
  const { buckets } = asSize.decode(size);
  const fingerprints = ids.map(fingerprintOf);
  const [sizeNow = null, ...found] = await redis.hmget(key, SIZE, ...fingerprints.map((it) => bucketOf(it, buckets)));
  if (sizeNow === null || asSize.decode(sizeNow).buckets !== buckets) return findPruned(redis, key, ids, sizeNow);
  return new Set(ids.filter((_, i) => holds(asBucket.decode(found[i] ?? ''), fingerprints[i]!)));
}
