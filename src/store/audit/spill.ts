import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mostBytesOf, type Row, RowPage } from './row-page.js';

const BUCKETS = 256;
const USUAL_ROW_BYTES = 128;

/** FNV-1a, cut to what V8 keeps as a small integer. A call into zlib costs more than hashing an id here. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash ^ (hash >>> 15)) >>> 2;
}

/** Groups more rows than fit in memory by their hash, and keeps the order of those that share one. */
export class Spill {
  /** For each bucket: its latest rows, and where in the file the earlier ones are. */
  private readonly buckets: RowPage[];
  private readonly chunks = Array.from({ length: BUCKETS }, (): [offset: number, length: number][] => []);
  private readonly memoryBytes: number;
  private file: number | undefined;
  private fileBytes = 0;

  constructor(rowsInMemory: number) {
    this.memoryBytes = rowsInMemory * USUAL_ROW_BYTES;
    this.buckets = this.chunks.map(() => new RowPage(Math.ceil(this.memoryBytes / BUCKETS)));
  }

  add(row: Row): void {
    const bucket = row.hash % BUCKETS;
    const latest = this.buckets[bucket]!;
    const most = mostBytesOf(row);
    if (latest.used + most > latest.bytes.length) this.writeOut(bucket, latest);
    if (most <= latest.bytes.length) return latest.add(row);
    const alone = new RowPage(most);
    alone.add(row);
    this.writeOut(bucket, alone);
  }

  /** Every row, in partitions of bounded size. Rows with the same hash are in the same one. */
  *partitions(): Generator<Row[]> {
    for (const [bucket, latest] of this.buckets.entries()) {
      const chunks = this.chunks[bucket]!;
      const passes = Math.ceil(chunks.reduce((sum, [, length]) => sum + length, latest.used) / (2 * this.memoryBytes));
      for (let pass = 0; pass < passes; pass++) {
        const inPass = (hash: number) => Math.floor(hash / BUCKETS) % passes === pass;
        const rows: Row[] = [];
        for (const [offset, length] of chunks) {
          const page = new RowPage(length);
          page.used = readSync(this.file!, page.bytes, 0, length, offset);
          page.read(inPass, rows);
        }
        latest.read(inPass, rows);
        yield rows;
      }
    }
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
  }

  private writeOut(bucket: number, page: RowPage): void {
    if (page.used === 0) return;
    writeFileSync((this.file ??= openNameless()), page.bytes.subarray(0, page.used));
    this.chunks[bucket]!.push([this.fileBytes, page.used]);
    this.fileBytes += page.used;
    page.used = 0;
  }
}

/** Nobody else can open the file, and it is gone when the process ends, however that happens. */
function openNameless(): number {
  const path = join(tmpdir(), `stockade-audit-${randomUUID()}`);
  const file = openSync(path, 'ax+', 0o600);
  unlinkSync(path);
  return file;
}
