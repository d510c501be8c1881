/** A line of a file, or a key of a Redis. */
export type Place = number | string;

export interface ImportProblem {
  line?: number;
  key?: string;
  message: string;
}

/** Something wrong with a row, or with the file at one line. Its message never quotes a code. */
export class InputError extends Error {
  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

/** The start of a user's text, fit for a message. */
export const quoted = (text: string) => JSON.stringify(text.slice(0, 300));

/** Enough to fix a file by, and few enough that a wholly wrong one does not fill memory. */
const PROBLEMS_KEPT = 10_000;

/** What an import found and did. */
export class ImportReport {
  /** Whether the import got past its check. If not, it changed nothing. */
  started = false;
  rows = 0;
  imported = 0;
  alreadyThere = 0;
  problemCount = 0;
  readonly problems: ImportProblem[] = [];
  readonly notes: string[] = [];

  problem(at: Place | undefined, message: string): void {
    if (this.problemCount++ >= PROBLEMS_KEPT) return;
    this.problems.push(typeof at === 'string' ? { key: at, message } : { line: at, message });
  }
}

export type OnProgress = (label: string, done: number, total?: number) => void;
