import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Command, CommandType } from '../contract/commands.js';
import type { Keys } from '../contract/names.js';

const FRESH_MS = 100;

/** Commands that finish what was begun. They get in while new work is refused. */
const SETTLING = new Set<CommandType>([
  'confirm-order',
  'extend-hold',
  'cancel-order',
  'refund-order',
  'cancel-listing',
]);

export const isSettling = (commands: readonly Command[]) => commands.every(({ type }) => SETTLING.has(type));

/** Decides whether a shop has room for more work, from a recent look at its queue. */
export class Admission {
  private lookedAt = -Infinity;
  private backlog = 0;
  private maxBacklog = Infinity;

  constructor(private readonly keys: Keys) {}

  async refresh(redis: Redis, queue: Queue): Promise<void> {
    if (performance.now() - this.lookedAt < FRESH_MS && this.backlog < this.maxBacklog) return;
    const [backlog, maxBacklog] = await Promise.all([redis.llen(queue.toKey('wait')), redis.get(this.keys.admission)]);
    this.backlog = backlog;
    this.maxBacklog = Number(maxBacklog ?? Infinity);
    this.lookedAt = performance.now();
  }

  /** Says why these commands may not be queued now, if they may not. */
  refusal(commands: readonly Command[]): string | undefined {
    if (this.backlog < this.maxBacklog || isSettling(commands)) return undefined;
    return `The shop's backlog is at its limit of ${this.maxBacklog} jobs`;
  }

  noteQueued(): void {
    this.backlog++;
  }
}
