const MAX_STEP = 2_048;
/** A window with more members than this is loaded again, not handed on to the next draft. */
const MAX_INHERITED = 4 * MAX_STEP;

/** The ZRANGE BYLEX bounds of the members that start with `group` and a tab. */
export const lexRange = (group: string, after?: string) =>
  [after === undefined ? `[${group}\t` : `(${after}`, `(${group}\n`] as const;

const WIDE = /[\ud800-\uffff]/;

/** Redis's order. JavaScript's differs only where a surrogate meets a character from U+E000 to U+FFFF. */
export function byBytes(a: string, b: string): number {
  if (WIDE.test(a) && WIDE.test(b)) return Buffer.compare(Buffer.from(a), Buffer.from(b));
  return a < b ? -1 : a > b ? 1 : 0;
}

/** What a draft has done to one group of an index. */
export interface Changes {
  removed: ReadonlySet<string>;
  added: readonly string[];
}

/** The front of one group of a sorted index, as Redis has it when the draft begins. It is loaded in growing steps. */
export class IndexWindow {
  members: string[] = [];
  /** The last member that Redis returned. */
  loadedTo: string | undefined;
  /** Members before this position are removed in the draft. */
  start = 0;
  step = 2;
  complete = false;
  fault: Error | undefined;

  constructor(
    readonly group: string,
    readonly after?: string,
  ) {
    this.loadedTo = after;
  }

  /** Takes what Redis has sent, which may or may not have the changes of the previous draft yet. */
  extend(loaded: string[] | Error, asked: number, pending: Changes | undefined): void {
    this.complete = loaded instanceof Error || loaded.length < asked;
    this.step = Math.min(asked * 16, MAX_STEP);
    if (loaded instanceof Error) return void (this.fault = loaded);
    const from = this.loadedTo;
    this.loadedTo = loaded.at(-1) ?? from;
    this.members.push(...(pending ? this.withChanges(loaded, from, pending) : loaded));
  }

  ask(count: number): void {
    this.step = Math.min(Math.max(this.step, count), MAX_STEP);
  }

  /** This window for the draft that follows, which then need not load what this one knows. */
  next(changes: Changes): IndexWindow | undefined {
    if (this.fault || this.members.length - this.start + changes.added.length > MAX_INHERITED) return undefined;
    const next = Object.assign(new IndexWindow(this.group), { loadedTo: this.loadedTo, complete: this.complete });
    next.members = this.withChanges(this.members, undefined, changes);
    next.ask(2 * this.start);
    return next;
  }

  private withChanges(stored: string[], from: string | undefined, { removed, added }: Changes): string[] {
    const kept = stored.filter((member) => !removed.has(member));
    const to = this.complete ? `${this.group}\n` : (this.loadedTo ?? '');
    const within = added.filter((member) => byBytes(member, from ?? '') > 0 && byBytes(member, to) <= 0);
    return within.length === 0 ? kept : [...new Set(kept.concat(within))].sort(byBytes);
  }
}
