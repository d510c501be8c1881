import type { Draft } from './draft.js';

/** A step has made progress, and is to be run again: in this commit if there is room, otherwise in the next. */
export const AGAIN = Symbol('again');

/** One all-or-nothing piece of work. It may run many times, and must touch only the draft. */
export interface Step<T = void> {
  /** Steps of one kind tend to miss alike. */
  readonly kind?: string;
  /** Asks for the rows that its ids name. That only saves work: a row that it leaves out is loaded when it is read. */
  prefetch?(draft: Draft): void;
  decide(draft: Draft): T | typeof AGAIN;
}

/** The outcome of a step that cannot be decided, however often it is tried. It has changed nothing. */
export class StepFailure {
  constructor(readonly error: Error) {}
}

/** The outcome of a step that must wait for the archive. It has changed nothing, and may be run again. */
export class Postponed extends StepFailure {
  static readonly error = new Error('it needs the archive, which is away or slow');

  /** `arrival` says whether the archive has answered or failed. */
  constructor(readonly arrival: Promise<boolean>) {
    super(Postponed.error);
  }
}
