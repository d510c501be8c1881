import type { Command } from '../contract/commands.js';
import { type ErrorCode, StockadeError } from '../contract/errors.js';
import type { Origin } from '../contract/origins.js';
import { commandsIn, type OutgoingJob } from './outbox.js';

/** One caller's commands, on their way. They always travel in one job, which keeps them in order. */
export interface Call {
  readonly size: number;
  /** Its commands, or once it is sent their place in the job. A rush would otherwise keep them all twice. */
  commands: Command[] | OutgoingJob;
  from: number;
  /** What the caller is waiting for: its one result, all its outcomes, or only that the job is safely queued. */
  readonly wants: 'result' | 'outcomes' | 'queued';
  readonly origin: Origin | undefined;
  readonly resolve: (value: never) => void;
  readonly reject: (error: Error) => void;
  /** By `performance.now()`. */
  readonly deadline: number;
  settled: boolean;
}

function idsOf({ commands, from, size }: Call): string[] {
  return (Array.isArray(commands) ? commands : commandsIn(commands).slice(from, from + size)).map(({ id }) => id);
}

export function callError(call: Call, code: ErrorCode, cause: string): StockadeError {
  const ids = idsOf(call);
  const what = ids.length === 1 ? `Command ${JSON.stringify(ids[0])}` : `A batch of ${ids.length} commands`;
  const message =
    code === 'outcome_unknown'
      ? `${what} has an unknown outcome, and is safe to send again with the same id. ${cause}`
      : `${what} was not queued. ${cause}`;
  return new StockadeError(code, message, { ids });
}
