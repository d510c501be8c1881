import { isObject } from '../contract/parse.js';

/** Many small jobs are needed to fill a group, and a few large ones are enough. */
const JOBS = { small: 1_024, large: 8 };
const BYTES = 1_600_000;
/** What a command counts for at least, however tightly it is packed. */
const COMMAND_BYTES = 200;
/** A fetch can measure only a job's text. Unpacked, the commands take about this many times as much. */
const PACKING = 4;

/** A fetch stops at `most` jobs, or once it has both `fewest` jobs and `bytes` of their text. */
export interface Room {
  fewest: number;
  most: number;
  bytes: number;
}

/** Roughly how much memory a job takes. */
export function bytesOf(data: unknown, text: string): number {
  const commands = isObject(data) && (data.commands ?? data.packed);
  return Math.max(text.length, Array.isArray(commands) ? commands.length * COMMAND_BYTES : 0);
}

/** The jobs that a worker holds, and how many more it may ask for. */
export class ActiveJobs {
  count = 0;
  private bytes = 0;

  get room(): Room | undefined {
    const bytes = (BYTES - this.bytes) / PACKING;
    const room = { fewest: JOBS.large - this.count, most: JOBS.small - this.count, bytes };
    return room.most > 0 && (room.fewest > 0 || room.bytes > 0) ? room : undefined;
  }

  add(bytes: number): void {
    this.count++;
    this.bytes += bytes;
  }

  remove(bytes: number): void {
    this.count--;
    this.bytes -= bytes;
  }
}
