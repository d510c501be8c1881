import type { Engine } from '../../engine/engine.js';
import { StepFailure } from '../../store/step.js';
import type { Connection } from '../../redis/connection.js';
import { backfillHistories } from '../../rules/history/backfill.js';
import { listFormat1Orders } from '../../rules/orders/by-sale-upkeep.js';
import { type Backfill, migrationState } from '../../store/migration.js';
import type { Step } from '../../store/step.js';
import { MIGRATING, totals } from '../../store/totals.js';

export const MIGRATION_TICK_MS = 100;

const BACKFILLS: Backfill[] = [backfillHistories, listFormat1Orders];

const nothing = () => undefined;

/** Runs the backfills of a shop that came from an earlier format, a commit at a time, and then clears its mark. */
export class Migration {
  private raises = 0;
  private raisesSeenTo = 0;
  private run: { redis: Connection; rest: AsyncGenerator<Step[]> } | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly onDamage: (error: Error) => void,
  ) {}

  /** To be called when the format may have been raised. Otherwise Redis is asked nothing. */
  check(): void {
    this.raises++;
  }

  /** Says whether there is more to do. */
  async step(redis: Connection): Promise<boolean> {
    // Whatever goes wrong, the next step starts over.
    const isDue = this.raises > this.raisesSeenTo;
    const run = this.run?.redis === redis ? this.run : isDue && { redis, rest: this.steps(redis) };
    this.run = undefined;
    if (!run) return false;
    const next = await run.rest.next();
    if (next.done) return false;
    const failure = (await this.engine.run(next.value)).find((outcome) => outcome instanceof StepFailure);
    // One damaged value must not keep the reads from everyone.
    if (failure) this.onDamage(failure.error);
    this.run = run;
    return true;
  }

  private async *steps(redis: Connection): AsyncGenerator<Step[]> {
    const { keys } = this.engine;
    const { raises } = this;
    while ((await migrationState(redis, keys)) === 'running') {
      // After this commit, none that an older worker had under way can succeed.
      yield [{ peek: nothing, decide: nothing }];
      for (const backfill of BACKFILLS) yield* backfill(redis, keys);
      yield [{ peek: nothing, decide: (draft) => totals(draft).delete(MIGRATING) }];
    }
    this.raisesSeenTo = raises;
  }
}
