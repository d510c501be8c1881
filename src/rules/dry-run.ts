import { randomUUID } from 'node:crypto';
import type { Order } from '../tables/orders.js';

/** What stands for each code that a dry run would issue, so that not even a plug-in can pass the real one on. */
export const NO_CODE = '(not issued)';

/** What the rules tell a dry run, and take from it in place of their secrets. */
export class DryRunNotes {
  /** The keys of the tasks that were started. */
  readonly tasks = new Set<string>();
  /** By the number of an order's event: the order as that event found it. A step that runs again overwrites its own. */
  readonly ordersBefore = new Map<number, Order | undefined>();
  isRandom = false;
  private readonly seed = randomUUID();

  /** Takes the place of any seed that the real command will use. */
  otherSeed(): string {
    this.isRandom = true;
    return this.seed;
  }

  /** The command is run from its start, once more after each miss and after whatever was due before it. */
  restart(): void {
    this.tasks.clear();
    this.isRandom = false;
  }
}

declare module '../store/draft.js' {
  interface Draft {
    /** Set on a draft that will never be committed. */
    dryRun?: DryRunNotes | undefined;
  }
}
