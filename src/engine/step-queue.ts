import type { Step } from '../store/step.js';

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
  alone?: boolean;
  /** Told of each durable commit that decided some of the steps: those from `from`, and before `to`. */
  onCommit?: ((from: number, to: number, facts: CommitFacts) => void) | undefined;
}

/** The steps of one caller, decided in order, perhaps over several commits. */
interface Ticket extends RunOptions {
  steps: Step<unknown>[];
  outcomes: unknown[];
  resolve(outcomes: unknown[]): void;
  reject(error: Error): void;
}

/** The steps that an engine has been given and has not yet committed, oldest first. */
export class StepQueue {
  private readonly tickets: Ticket[] = [];
  /** How many at the front are decided, in drafts that have yet to be committed. */
  decided = 0;

  get isEmpty(): boolean {
    return this.tickets.length === 0;
  }

  add(steps: Step<unknown>[], { alone, onCommit }: RunOptions): Promise<unknown[]> {
    return new Promise((resolve, reject) =>
      this.tickets.push({ steps, alone, onCommit, outcomes: [], resolve, reject }),
    );
  }

  /** The first steps that are not decided. */
  next(size: number): Step<unknown>[] {
    const group: Step<unknown>[] = [];
    let skip = this.decided;
    for (const { steps, outcomes, alone } of this.tickets) {
      const from = Math.min(outcomes.length + skip, steps.length);
      skip -= from - outcomes.length;
      if (alone && this.tickets[0]!.steps !== steps) break;
      group.push(...steps.slice(from, from + size - group.length));
      if (alone || group.length === size) break;
    }
    return group;
  }

  /** Hands the outcomes of the first steps to their callers. */
  settle(outcomes: unknown[], commit?: CommitFacts): void {
    this.decided -= outcomes.length;
    for (let next = 0; next < outcomes.length;) {
      const ticket = this.tickets[0]!;
      const from = ticket.outcomes.length;
      const to = Math.min(ticket.steps.length, from + outcomes.length - next);
      while (ticket.outcomes.length < to) ticket.outcomes.push(outcomes[next++]);
      if (commit) ticket.onCommit?.(from, to, commit);
      if (to === ticket.steps.length) this.tickets.shift()!.resolve(ticket.outcomes);
    }
  }

  rejectAll(error: Error): void {
    for (const ticket of this.tickets.splice(0)) ticket.reject(error);
  }
}
