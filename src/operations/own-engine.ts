import { messageOf, StockadeError } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import { Engine } from '../engine/engine.js';
import type { Connection } from '../redis/connection.js';
import { Link } from '../redis/link.js';
import type { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';
import { commitProblem, withServedShop } from '../store/format.js';
import { CacheBudget } from '../store/generations.js';
import { type Step, StepFailure } from '../store/step.js';

/** Such a task seldom comes back to a row, so a larger cache would only slow the garbage collector. */
const CACHE_MB = 1;

/** Lends a connection and an engine to an operator's task, which must be safe to run again. `name` is for errors. */
export function withOwnEngine<T>(
  target: RedisTarget,
  shop: string,
  name: string,
  use: (redis: Connection, engine: Engine, session: Session) => Promise<T>,
): Promise<T> {
  return withServedShop(target, shop, async (redis, session) => {
    const keys = keysOf(shop);
    const [format, revision] = await redis.mget(keys.format, keys.revision);
    const problem = commitProblem(format, revision);
    if (problem) throw new StockadeError('unavailable', `Shop "${shop}" ${problem}`);
    const engine = new Engine(new Link(target, shop), 'script', { budget: new CacheBudget(CACHE_MB) });
    // The engine would wait out an outage for ever, and someone is waiting for this.
    let outage: Error | undefined;
    engine.once('outage', (error) => {
      outage = error;
      engine.close();
    });
    try {
      return await use(redis, engine, session);
    } catch (cause) {
      if (cause instanceof StockadeError) throw cause;
      throw new Error(`The ${name} stopped, and is safe to run again: ${messageOf(outage ?? cause)}`, { cause });
    } finally {
      engine.close();
    }
  });
}

/** Commands wait behind no more than this many. */
const STEPS_PER_COMMIT = 250;

/** Gives the outcomes of some steps, or throws why one has failed. */
export async function runAll<T>(engine: Engine, steps: Step<T>[]): Promise<T[]> {
  const outcomes: T[] = [];
  while (outcomes.length < steps.length) {
    for (const outcome of await engine.run(steps.slice(outcomes.length, outcomes.length + STEPS_PER_COMMIT))) {
      if (outcome instanceof StepFailure) throw outcome.error;
      outcomes.push(outcome);
    }
  }
  return outcomes;
}
