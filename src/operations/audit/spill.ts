import { createCipheriv, randomBytes, randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const BUCKETS = 256;
const USUAL_ROW_BYTES = 128;
/** The memory that is asked for is shared among so many shelves, since the others are nearly empty. */
const FULL_SHELVES = 2;
const MOST_HEADER_BYTES = 20;
const CIPHER = 'aes-256-ctr';

/** FNV-1a, with a last mix. A call into zlib costs more than hashing an id here. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash ^ (hash >>> 15)) >>> 2;
}

type Visit = (key: string, value: string | null, number: number) => void;

/**
 * Rows are kept as bytes, since as strings they would live just long enough to be costly to collect. Each is the
 * lengths of its key and value, its number, and then its text. A number is written as ASCII, six bits a character, so
 * that a whole page decodes as one string.
 */
class Page {
  readonly bytes: Buffer;
  used = 0;

  constructor(size: number) {
    this.bytes = Buffer.allocUnsafe(size);
  }

  add(key: string, value: string | null, number: number): void {
    this.addNumber(key.length);
    this.addNumber(value === null ? 0 : value.length + 1);
    this.addNumber(number);
    this.used += this.bytes.write(value ? key + value : key, this.used);
  }

  private addNumber(number: number): void {
    for (; number >= 64; number = Math.floor(number / 64)) this.bytes[this.used++] = 64 + (number % 64);
    this.bytes[this.used++] = number;
  }
}

function readPage(text: string, visit: Visit): void {
  let at = 0;
  function nextNumber(): number {
    for (let number = 0, scale = 1; ; scale *= 64) {
      const code = text.charCodeAt(at++);
      number += (code & 63) * scale;
      if (!(code >= 64)) return number;
    }
  }
  while (at < text.length) {
    const [keyLength, valueLength, number] = [nextNumber(), nextNumber() - 1, nextNumber()];
    const key = text.slice(at, (at += keyLength));
    visit(key, valueLength < 0 ? null : text.slice(at, (at += valueLength)), number);
  }
}

/** Its latest rows, and where in the file the earlier ones are, each page as an offset and a length. */
class Bucket extends Page {
  readonly written: number[] = [];
  /** About what its rows take in the heap. */
  weight = 0;
}

/** Reads those rows of a shelf that are in one partition, in the order in which they were added. */
export type Partition = (shelf: string, visit: Visit) => void;

/**
 * Keeps more rows than fit in memory, on named shelves, and gives them back grouped by key. They hold codes, so the
 * file is encrypted, with a key that never leaves this process.
 */
export class Spill {
  private readonly shelves = new Map<string, (Bucket | undefined)[]>();
  private readonly secret = randomBytes(32);
  private readonly mostBytes: number;
  private file: number | undefined;
  private fileBytes = 0;

  constructor(rowsInMemory: number) {
    this.mostBytes = rowsInMemory * USUAL_ROW_BYTES;
  }

  add(shelf: string, key: string, value: string | null, number = 0): void {
    let buckets = this.shelves.get(shelf);
    if (!buckets) this.shelves.set(shelf, (buckets = new Array<Bucket>(BUCKETS)));
    const bucket = (buckets[hashOf(key) % BUCKETS] ??= new Bucket(Math.ceil(this.mostBytes / BUCKETS / FULL_SHELVES)));
    const length = key.length + (value?.length ?? 0);
    bucket.weight += USUAL_ROW_BYTES / 2 + length;
    // No character takes more than three bytes.
    const most = MOST_HEADER_BYTES + 3 * length;
    if (bucket.used + most > bucket.bytes.length) this.writeOut(bucket, bucket);
    if (most <= bucket.bytes.length) return bucket.add(key, value, number);
    const alone = new Page(most);
    alone.add(key, value, number);
    this.writeOut(bucket, alone);
  }

  /** Some shelves, in partitions of bounded size. Rows with the same key are in the same one. */
  *partitions(shelves: string[]): Generator<Partition> {
    const used = shelves.map((shelf) => this.shelves.get(shelf)).filter((buckets) => buckets !== undefined);
    for (let at = 0; at < BUCKETS && used.length > 0; at++) {
      const weight = used.reduce((sum, buckets) => sum + (buckets[at]?.weight ?? 0), 0);
      const passes = Math.ceil(weight / (2 * this.mostBytes));
      for (let pass = 0; pass < passes; pass++) {
        const isInPass = (key: string) => passes === 1 || Math.floor(hashOf(key) / BUCKETS) % passes === pass;
        yield (shelf, visit) =>
          this.read(this.shelves.get(shelf)?.[at], (key, value, number) => isInPass(key) && visit(key, value, number));
      }
    }
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
  }

  private read(bucket: Bucket | undefined, visit: Visit): void {
    if (!bucket) return;
    const { written } = bucket;
    for (let i = 0; i < written.length; i += 2) {
      const bytes = Buffer.allocUnsafe(written[i + 1]!);
      readSync(this.file!, bytes, 0, bytes.length, written[i]!);
      readPage(this.cipherAt(written[i]!).update(bytes).toString(), visit);
    }
    readPage(bucket.bytes.toString('utf8', 0, bucket.used), visit);
  }

  private writeOut({ written }: Bucket, page: Page): void {
    if (page.used === 0) return;
    writeFileSync(
      (this.file ??= openNameless()),
      this.cipherAt(this.fileBytes).update(page.bytes.subarray(0, page.used)),
    );
    written.push(this.fileBytes, page.used);
    this.fileBytes += page.used;
    page.used = 0;
  }

  /** In counter mode it also decrypts. A page's offset is its nonce. */
  private cipherAt(offset: number) {
    const nonce = Buffer.alloc(16);
    nonce.writeUIntBE(offset, 0, 6);
    return createCipheriv(CIPHER, this.secret, nonce);
  }
}

/** Nobody else can open the file, and it is gone when the process ends, however that happens. */
function openNameless(): number {
  const path = join(tmpdir(), `stockade-audit-${randomUUID()}`);
  const file = openSync(path, 'ax+', 0o600);
  unlinkSync(path);
  return file;
}
