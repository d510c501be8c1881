import type { Command } from '../contract/commands.js';
import { type ErrorCode, StockadeError } from '../contract/errors.js';
import type { Origin } from '../contract/origins.js';
import type { Outcome } from '../contract/results.js';

/**
 * One caller's commands, on their way. They always travel in one job, which keeps them in order.
 *
 * It is a class, and keeps copies, so that nothing which waits was made by a literal. After one burst of calls V8
 * would make all such objects in its old heap, where they keep their ids and results alive and double a call's cost.
 */
export class Call {
  /** Emptied once its job holds them. A rush would otherwise keep them all twice. */
  commands: readonly Command[];
  size: number;
  /** What its first commands got from a job that left the others out. */
  earlier: Outcome[] | undefined;
  /** Where its commands begin in its job. */
  from = 0;
  settled = false;
  /** The archive has said that its id is free, or is its own. */
  isVetted = false;

  constructor(
    commands: readonly Command[],
    /** What the caller is waiting for: its one result, all its outcomes, or only that the job is safely queued. */
    readonly wants: 'result' | 'outcomes' | 'queued',
    readonly origin: Origin | undefined,
    /** A failure resolves it with a rejected promise, which spares every call a second function. */
    readonly resolve: (value: never) => void,
    /** By `performance.now()`. */
    readonly deadline: number,
  ) {
    this.commands = commands.map((command) => ({ ...command }));
    this.size = commands.length;
  }
}

export function callError(commands: readonly Pick<Outcome, 'id'>[], code: ErrorCode, cause: string): StockadeError {
  const ids = commands.map(({ id }) => id!);
  const what = ids.length === 1 ? `Command ${JSON.stringify(ids[0])}` : `A batch of ${ids.length} commands`;
  const message =
    code === 'outcome_unknown'
      ? `${what} has an unknown outcome, and is safe to send again with the same id. ${cause}`
      : `${what} was not queued. ${cause}`;
  return new StockadeError(code, message, { ids });
}
