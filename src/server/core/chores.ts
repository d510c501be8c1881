import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../redis/connection.js';
import type { Link } from '../../redis/link.js';
import type { IdleWatch } from './idle-watch.js';

/** From half a minute to a minute, so that an idle shop's chores do not all come at once. */
const seldomMs = () => 30_000 * (1 + Math.random());

/** One bounded piece of background work. It returns true to be run again without a pause. */
export type Chore = (redis: Connection) => Promise<boolean | void>;

/** Repeats a shop's background work. A chore that fails is reported and tried again later. */
export class Chores {
  private readonly stopping = new AbortController();

  constructor(
    private readonly link: Link,
    private readonly report: (chore: string, error: unknown) => void,
    private readonly idle?: IdleWatch,
  ) {}

  /** While the shop is idle, the pause is `whileIdleMs`, and ends as soon as the shop wakes. */
  repeat(name: string, everyMs: number, chore: Chore, whileIdleMs = seldomMs()): void {
    void this.loop(name, everyMs, chore, whileIdleMs);
  }

  stop(): void {
    this.stopping.abort();
  }

  private async loop(name: string, everyMs: number, chore: Chore, whileIdleMs: number): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      try {
        if (await chore((await this.link.session()).redis)) continue;
      } catch (error) {
        if (signal.aborted) return;
        this.report(name, error);
        // The primary may have moved.
        if ((error as Error).name === 'ReplyError') this.link.drop();
      }
      await sleep(everyMs, undefined, { ref: false });
      await this.idle?.rest(whileIdleMs - everyMs);
    }
  }
}
