import type { Redis } from 'ioredis';
import { catchWrongType, NOT_LOADED, type Part, type Workspace, type Write, writeToKey } from './workspace.js';

const MAX_WINDOW_STEP = 512;

/** The ZRANGE BYLEX bounds of the members that start with `group` and a tab. */
export const lexRange = (group: string, after?: string) =>
  [after === undefined ? `[${group}\t` : `(${after}`, `(${group}\n`] as const;

/** The front of one group, loaded a growing step at a time. */
interface Window {
  readonly group: string;
  members: string[];
  /** Members before this position are removed in the draft. */
  start: number;
  step: number;
  complete: boolean;
  fault?: Error;
}

/** A sorted set ordered by member. Each member starts with the name of its group and a tab. */
export class SortedIndex implements Part {
  private readonly windows = new Map<string, Window>();
  private readonly requested = new Set<Window>();
  private readonly added = new Set<string>();
  private readonly removed = new Set<string>();

  constructor(
    private readonly workspace: Workspace,
    private readonly key: string,
  ) {
    workspace.parts.push(this);
  }

  add(member: string): void {
    this.added.add(member);
    this.count();
  }

  remove(member: string): void {
    this.added.delete(member);
    this.removed.add(member);
    this.count();
  }

  /** The first few stored members that remain, as far as they are loaded. */
  peek(group: string, count: number): string[] {
    const window = this.window(group);
    while (window.start < window.members.length && this.removed.has(window.members[window.start]!)) window.start++;
    if (window.start === window.members.length && !window.complete) {
      this.requested.add(window);
      this.workspace.loading = true;
    }
    return window.members.slice(window.start, window.start + count).filter((member) => !this.removed.has(member));
  }

  firstStored(group: string): string | undefined {
    const [member] = this.peek(group, 1);
    const window = this.window(group);
    if (window.fault) throw window.fault;
    if (member === undefined && !window.complete) throw NOT_LOADED;
    return member;
  }

  /** Like `firstStored`, and also looks at what the draft has added. */
  first(group: string): string | undefined {
    let first = this.firstStored(group);
    const prefix = `${group}\t`;
    for (const member of this.added) {
      if (member.startsWith(prefix) && (first === undefined || member < first)) first = member;
    }
    return first;
  }

  load(redis: Redis): Promise<unknown> | undefined {
    if (this.requested.size === 0) return undefined;
    const loads = [...this.requested].map(async (window) => {
      const [min, max] = lexRange(window.group, window.members.at(-1));
      const more = await redis.zrangebylex(this.key, min, max, 'LIMIT', 0, window.step).catch(catchWrongType(this.key));
      if (more instanceof Error) window.fault = more;
      else window.members.push(...more);
      window.complete = more instanceof Error || more.length < window.step;
      window.step = Math.min(window.step * 16, MAX_WINDOW_STEP);
    });
    this.requested.clear();
    return Promise.all(loads);
  }

  reset(): void {
    this.added.clear();
    this.removed.clear();
    for (const window of this.windows.values()) window.start = 0;
  }

  collect(writes: Write[]): void {
    const scored: string[] = [];
    for (const member of this.added) scored.push('0', member);
    writeToKey(writes, 'ZREM', this.key, [...this.removed]);
    writeToKey(writes, 'ZADD', this.key, scored);
  }

  private window(group: string): Window {
    let window = this.windows.get(group);
    if (!window) this.windows.set(group, (window = { group, members: [], start: 0, step: 2, complete: false }));
    return window;
  }

  private count(): void {
    this.workspace.changes++;
    this.workspace.cellsWritten++;
  }
}
