import { deadlines, dueBound, FAR_OFF, parseDeadline, WHOLE_SHOP } from '../store/deadlines.js';
import { type Draft, NO_COMMAND } from '../store/draft.js';
import { firstOf, pair } from '../store/ids.js';
import type { TableLayout } from '../store/layout.js';
import { MOST_WORK } from '../store/workspace.js';
import { type Scope, tasks } from '../tables/scopes.js';
import type { Upkeep } from './rule.js';

/*
 * Work that no command asks for: what expires, and what is too much for one commit. The leader does it as it falls due.
 *
 * A command that meets something overdue is undone, that work runs, and the command runs again. So no expiry comes
 * between its events. A rule asks for that in one of two ways:
 *   it rejects, and names the upkeep that might lift the rejection, which stands if there is none to do
 *   it throws `Overdue`, where going on would be wrong whatever the verdict
 */

/** Does the work if it is still due, or a bounded part of it, and says whether some is left. */
type Work = (draft: Draft, id: string) => boolean | void;

/** By table, and by kind of task. */
const works = new Map<TableLayout | string, Work>();

/** Says what happens when a row of a table falls due, given its key, or what a kind of task does. */
export function whenDue(what: TableLayout | string, work: Work): void {
  works.set(what, work);
}

whenDue(tasks, (draft, key) => {
  const task = tasks(draft).get(key);
  if (!task) return false;
  const work = works.get(task.kind);
  if (!work) throw new Error(`${tasks.describe(key)} is of an unknown kind`);
  // First, so that it can start itself again.
  tasks(draft).delete(key);
  const unfinished = work(draft, task.id) === true;
  if (unfinished) tasks(draft).set(task);
  return unfinished;
});

/** Runs work whose events belong to no command. */
function asUpkeep<T>(draft: Draft, work: () => T): T {
  const { cause } = draft;
  draft.cause = NO_COMMAND;
  try {
    return draft.hooks ? draft.hooks.upkeep(draft, work) : work();
  } finally {
    draft.cause = cause;
  }
}

const runRow = (draft: Draft, table: TableLayout, key: string) =>
  asUpkeep(draft, () => works.get(table)!(draft, key)) === true;

/** Runs the work that an entry of the deadlines stands for, and says whether some of it is left. */
export const runEntry = (draft: Draft, entry: string) => runRow(draft, ...deadlines.rowOf(entry));

/** Starts a task, whose first part runs right after the present command. The leader does any rest. */
export function startTask(draft: Draft, kind: string, id: string): void {
  tasks(draft).set({ kind, id });
  draft.dryRun?.tasks.add(pair(kind, id));
  if (!draft.started.includes(pair(kind, id))) draft.started.push(pair(kind, id));
}

/** Runs work, and says whether it succeeded. If it meets damaged data, it is undone. */
function survives(draft: Draft, work: () => void): boolean {
  const savepoint = draft.savepoint();
  try {
    work();
    return true;
  } catch (error) {
    if (draft.missed) throw error;
    draft.undoTo(savepoint);
    return false;
  }
}

/** Runs the tasks that were just started, until one part's worth is done. One that fails is left for the leader. */
export function runStartedTasks(draft: Draft): void {
  if (draft.started.length === 0) return;
  for (const hasRoom = partOfTask(draft); draft.started.length > 0 && hasRoom();) {
    const key = draft.started.shift()!;
    survives(draft, () => runRow(draft, tasks, key));
  }
}

/** Runs the next part of a task, as the leader would. */
export function runTask(draft: Draft, key: string): void {
  draft.act(NO_COMMAND);
  runRow(draft, tasks, key);
  runStartedTasks(draft);
}

/** How much one part of a task does. */
export const TASK_PART = { things: 1_000, work: MOST_WORK / 4 };

/** Says, before each thing that a task does, whether there is room for it in this part. */
export function partOfTask(draft: Draft): () => boolean {
  const [work, events] = [draft.work, draft.events.lastNumber];
  let things = 0;
  return () =>
    Math.max(things++, draft.events.lastNumber - events) < TASK_PART.things && draft.work - work < TASK_PART.work;
}

/** The longest overdue entry in a scope. */
export function dueIn(draft: Draft, scope: Scope): string | undefined {
  const entries = draft.entriesOf(deadlines);
  const bound = dueBound(scope, draft.nowMs);
  if (!draft.anyDue || !entries.hasBefore(scope, bound)) return undefined;
  // In the whole shop's scope a command waits only for expiries, and not for tasks or timers.
  const counts = (entry: string) => scope !== WHOLE_SHOP || !['tasks', 'timers'].includes(parseDeadline(entry).table);
  const front = entries.front(scope, (scope === WHOLE_SHOP ? 64 : 1) + draft.stuck.size);
  return front.find((entry) => entry < bound && !draft.stuck.has(entry) && counts(entry));
}

/** A deadline is still far off when it falls due only if no leader was at work. It might then be in any scope. */
const firstDue = (draft: Draft, scope: Scope) => dueIn(draft, FAR_OFF) ?? dueIn(draft, scope);

/** Runs the longest overdue work in a scope, and says whether there was any. */
export function runNextDue(draft: Draft, scope: Scope): boolean {
  const entry = draft.anyDue ? firstDue(draft, scope) : undefined;
  if (entry === undefined) return false;
  const run = () => {
    if (runEntry(draft, entry) || firstDue(draft, scope) !== entry) return;
    const [table, key] = deadlines.rowOf(entry);
    throw new Error(`${table.describe(key)} is in the index of deadlines, but is not due`);
  };
  if (firstOf(entry) === scope && scope !== WHOLE_SHOP) run();
  // Otherwise one damaged hold would fail the commands of every sale.
  else if (!survives(draft, run)) draft.stuck.add(entry);
  return true;
}

export const runUpkeep = (draft: Draft, upkeep: Upkeep) =>
  typeof upkeep === 'string' ? runNextDue(draft, upkeep) : asUpkeep(draft, () => upkeep(draft));

export class Overdue extends Error {
  constructor(readonly upkeep: Upkeep) {
    // It is thrown as a matter of course, and a stack trace would cost more than the command.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super('Something that is due must be done first');
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Like `Overdue`, but if there proves to be nothing to do, the command runs again and goes past this point. */
export class Doubt extends Overdue {}

/** The note of how many doubts the present command may go past. */
export const SETTLED_DOUBTS = 'settled doubts';

/** Has the present command wait until nothing is due in a scope. A task does not wait: those run in their order. */
export function giveWay(draft: Draft, scope: Scope): void {
  if (draft.anyDue && !draft.cause.isUpkeep && firstDue(draft, scope) !== undefined) throw new Overdue(scope);
}
