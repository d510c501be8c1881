import { createContext, Script } from 'node:vm';
import type { Call } from './tx.js';

/** Deciding is stopped after this long. The plug-in that was running is blamed if it took over half of that. */
const TIME_LIMIT_MS = 1_000;
/** For so long, the call that was blamed fails without being run. */
const BLAMED_FOR_MS = 10_000;

const RUN = new Script('work()');

const nameOf = ({ plugin, where, draft }: Call) => `${plugin.name}\t${where}\t${draft.cause.id}`;

/** Stops a plug-in's function that never returns, and fails that one call when the group is decided again. */
export class TimeLimit {
  private readonly context = createContext({});
  private limitMs = TIME_LIMIT_MS;
  /** When the outermost call began. */
  private beganAt = 0;
  /** By call: until when it fails for having taken too long. */
  private readonly blamedUntil = new Map<string, number>();

  /** `calls` are those under way, the innermost last. */
  constructor(private readonly calls: readonly Call[]) {}

  /** Gives undefined if the work was stopped midway. */
  run(work: () => boolean): boolean | undefined {
    const cpu = process.cpuUsage();
    try {
      const isDone = RUN.runInContext(Object.assign(this.context, { work }), { timeout: this.limitMs }) as boolean;
      // Not after a miss: each attempt begins with one, so a slow machine would never get its longer limit.
      if (isDone) this.limitMs = TIME_LIMIT_MS;
      return isDone;
    } catch (error) {
      if ((error as { code?: string }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    }
    // A machine that is slow, or a process that was paused, is no fault of the plug-in that happened to be running.
    const [call, now] = [this.calls.at(-1), performance.now()];
    const spentMs = Math.min(now - this.beganAt, process.cpuUsage(cpu).user / 1_000);
    for (const [name, until] of this.blamedUntil) if (until < now) this.blamedUntil.delete(name);
    if (call && spentMs > TIME_LIMIT_MS / 2) this.blamedUntil.set(nameOf(call), now + BLAMED_FOR_MS);
    else this.limitMs *= 2;
    return undefined;
  }

  /** Told as each call begins. It throws if that call was stopped lately. */
  begin(call: Call): void {
    if (this.calls.length === 1) this.beganAt = performance.now();
    if (this.blamedUntil.size > 0 && (this.blamedUntil.get(nameOf(call)) ?? 0) > performance.now()) {
      throw new Error(`it ran for more than ${TIME_LIMIT_MS / 2} ms, and was stopped`);
    }
  }
}
