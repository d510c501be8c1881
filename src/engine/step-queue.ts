import { Postponed, type Step } from '../store/step.js';
import type { Group } from './decide.js';

export interface CommitFacts {
  /** By `performance.now()`. */
  sentAt: number;
  /** The shop's count of commits, and the cursor of its last event, after this one. */
  number: number;
  cursor: string;
  steps: number;
  /** The conflicts and outages since the commit before. */
  retries: number;
}

export interface RunOptions {
  /** Keeps other callers' steps out of its commits. */
  alone?: boolean;
  /** Whether later steps go on after one is postponed. Otherwise the outcomes end with that one. */
  independent?: boolean;
  /** Told of each durable commit that decided some of the steps: those from `from`, and before `to`. */
  onCommit?: ((from: number, to: number, facts: CommitFacts) => void) | undefined;
  /** Given the outcomes so far when a turn ends with steps left. It may change them, and says whether to go on. */
  afterTurn?: (outcomes: unknown[]) => boolean;
}

/** The steps of one caller, decided in order, perhaps over several commits. */
interface Ticket extends RunOptions {
  steps: Step<unknown>[];
  outcomes: unknown[];
  /** The commits that it has filled in this turn, and the step at which the turn ends. */
  filled: number;
  end: number;
  resolve(outcomes: unknown[]): void;
  reject(error: Error): void;
}

/** A full job of ordinary commands fits in one turn. */
const COMMITS_PER_TURN = 2;

/**
 * The steps that an engine has been given and has not yet committed. Callers are served in order, but one that fills
 * several commits by itself goes to the back of the line.
 */
export class StepQueue {
  private readonly tickets: Ticket[] = [];
  /** How many at the front are decided, in drafts that have yet to be committed. */
  decided = 0;

  get isEmpty(): boolean {
    return this.tickets.length === 0;
  }

  /** Only the archive asks, once for each page that it scans, so this is summed rather than counted along. */
  get size(): number {
    return this.tickets.reduce((sum, { steps, outcomes }) => sum + steps.length - outcomes.length, 0);
  }

  add(steps: Step<unknown>[], { alone, independent, onCommit, afterTurn }: RunOptions): Promise<unknown[]> {
    const end = steps.length;
    return new Promise((resolve, reject) =>
      this.tickets.push({
        steps,
        alone,
        independent,
        onCommit,
        afterTurn,
        outcomes: [],
        filled: 0,
        end,
        resolve,
        reject,
      }),
    );
  }

  /** The first steps that are not decided. */
  next(size: number, mayPostpone: boolean): Group {
    const group: Group = [];
    const runs: [end: number, independent: boolean | undefined][] = [];
    for (const [ticket, from] of this.undecided()) {
      if (ticket.alone && ticket !== this.tickets[0]) break;
      group.push(...ticket.steps.slice(from, Math.min(ticket.end, from + size - group.length)));
      runs.push([group.length, ticket.independent]);
      if (ticket.alone || group.length === size) break;
    }
    if (!mayPostpone) return group;
    group.endOfRun = (place) => {
      const [end, independent] = runs.find(([end]) => end > place)!;
      return independent ? place + 1 : end;
    };
    return group;
  }

  /** Notes that a draft has decided the first steps that `next` gave. */
  advance(outcomes: unknown[], cutShort: boolean): void {
    const count = outcomes.length;
    const [[ticket, from] = []] = cutShort ? this.undecided() : [];
    if (ticket && from! + count < ticket.end && ++ticket.filled >= COMMITS_PER_TURN) ticket.end = from! + count;
    const isLastPostponed = outcomes.at(-1) instanceof Postponed;
    this.decided += count;
    // The rest of its caller's steps must stay out of the next group.
    const [[next, at] = []] = isLastPostponed ? this.undecided() : [];
    if (next && !next.independent && at! > next.outcomes.length) next.end = at!;
  }

  /** Hands the outcomes of the first steps to their callers. */
  settle(outcomes: unknown[], commit?: CommitFacts): void {
    this.decided -= outcomes.length;
    for (let next = 0, ticket; (ticket = this.tickets[0]);) {
      const from = ticket.outcomes.length;
      const to = Math.min(ticket.end, from + outcomes.length - next);
      while (ticket.outcomes.length < to) ticket.outcomes.push(outcomes[next++]);
      const last = ticket.outcomes.at(-1);
      const isCut = last instanceof Postponed && !ticket.independent;
      if (isCut) ticket.outcomes.length = ticket.outcomes.indexOf(last) + 1;
      const doneTo = isCut ? ticket.outcomes.length - 1 : to;
      if (commit && doneTo > from) ticket.onCommit?.(from, doneTo, commit);
      if (to < ticket.end) return;
      this.tickets.shift();
      if (isCut || to === ticket.steps.length || ticket.afterTurn?.(ticket.outcomes) === false)
        ticket.resolve(ticket.outcomes);
      else this.tickets.push({ ...ticket, filled: 0, end: ticket.steps.length });
    }
  }

  rejectAll(error: Error): void {
    for (const ticket of this.tickets.splice(0)) ticket.reject(error);
  }

  /** Each ticket that has undecided steps in this turn, with the place of the first. */
  private *undecided(): Generator<[Ticket, number]> {
    let skip = this.decided;
    for (const ticket of this.tickets) {
      const from = ticket.outcomes.length + skip;
      skip = Math.max(from - ticket.end, 0);
      if (from < ticket.end) yield [ticket, from];
    }
  }
}
