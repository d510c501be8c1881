import type { Command } from '../contract/commands.js';
import { type ErrorCode, StockadeError } from '../contract/errors.js';

/** One caller's commands, on their way. They always travel in one job, which keeps them in order. */
export interface Call {
  readonly commands: Command[];
  /** What the caller is waiting for: its one result, all its outcomes, or only that the job is safely queued. */
  readonly wants: 'result' | 'outcomes' | 'queued';
  readonly resolve: (value: never) => void;
  readonly reject: (error: Error) => void;
  /** By `performance.now()`. */
  readonly deadline: number;
  settled: boolean;
}

export const idsOf = (call: Call) => call.commands.map(({ id }) => id);

export function callError(call: Call, code: ErrorCode, cause: string): StockadeError {
  const ids = idsOf(call);
  const what = ids.length === 1 ? `Command ${JSON.stringify(ids[0])}` : `A batch of ${ids.length} commands`;
  const message =
    code === 'outcome_unknown'
      ? `${what} has an unknown outcome, and is safe to send again with the same id. ${cause}`
      : `${what} was not queued. ${cause}`;
  return new StockadeError(code, message, { ids });
}
