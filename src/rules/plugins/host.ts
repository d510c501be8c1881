import { type Command, type CommandOrStep, commands, stepsOf } from '../../contract/commands.js';
import { messageOf } from '../../contract/errors.js';
import type { ShopEvent } from '../../contract/events.js';
import { isInvalid, isObject, parseShape, withoutCodes } from '../../contract/parse.js';
import { isPluginType } from '../../contract/plugins.js';
import { explain, id as idSchema, isId } from '../../contract/values.js';
import { placeOf } from '../../plugin/place.js';
import type { Plugin, PluginCommand, PluginTable } from '../../plugin/types.js';
import type { Cause, Draft } from '../../store/draft.js';
import { WITHIN } from '../../store/ids.js';
import { AGAIN } from '../../store/step.js';
import { MOST_WORK, WORK } from '../../store/workspace.js';
import { type EventLine, viewEvent } from '../../tables/events.js';
import { orders } from '../../tables/orders.js';
import { pluginScope, type Timer, timers } from '../../tables/plugins.js';
import { CommandStep } from '../command-step.js';
import { giveWay, Overdue } from '../due.js';
import { Personal, personalNamesOf } from '../erasure/personal.js';
import { learnHabits } from '../habits.js';
import { type Hooks, InvalidStep, ORDER_BY_PLUGIN, PluginError, unknownType } from '../hooks.js';
import { ruleFor } from '../index.js';
import { Rejection } from '../rule.js';
import { Draws } from './draws.js';
import { OwnTable, parseWith } from './rows.js';
import { TimeLimit } from './time-limit.js';
import { type Call, factsOf, type Host, PluginTx, STOPPED } from './tx.js';

/** Commands and hooks of plug-ins may run each other this deep. */
const MOST_DEPTH = 16;

const RETRY_MS = { first: 1_000, longest: 300_000 };

type Fn = (tx: never, input: never) => unknown;

/** A command's rule or a hook. */
interface PluginFunction extends Pick<Call, 'plugin' | 'where' | 'isHook'> {
  fn: Fn;
}

/** Runs a shop's plug-ins within its rules. Everything here is synchronous, so one command is under way at a time. */
export class PluginHost implements Hooks, Host {
  readonly draws = new Draws();
  private readonly commands = new Map<string, PluginFunction & Pick<PluginCommand, 'fields'>>();
  private readonly before = new Map<string, PluginFunction[]>();
  private readonly on = new Map<string, PluginFunction[]>();
  private readonly tables = new Map<unknown, readonly [Plugin, OwnTable]>();
  /** The events whose hooks have yet to run, and the calls that are under way. */
  private readonly heard: ShopEvent[] = [];
  private readonly calls: Call[] = [];
  private readonly timeLimit = new TimeLimit(this.calls);
  private readonly personal: Personal;
  /** The draft's count of work when the present command or timer began. */
  private workBefore = 0;
  private isInTimer = false;

  constructor(readonly plugins: readonly Plugin[]) {
    this.personal = new Personal(plugins.map(({ manifest }) => personalNamesOf({ manifest })));
    for (const plugin of plugins) {
      for (const { name, fields, decide } of plugin.commands) {
        const type = `${plugin.name}.${name}`;
        this.commands.set(type, { plugin, where: type, isHook: false, fn: decide, fields });
      }
      for (const it of plugin.tables) this.tables.set(it, [plugin, new OwnTable(plugin, it)]);
      for (const kind of ['before', 'on'] as const) {
        for (const [type, fn] of Object.entries<Fn>(plugin[kind])) {
          const hook = { plugin, where: `${kind} ${type}`, isHook: true, fn };
          this[kind].set(type, [...(this[kind].get(type) ?? []), hook]);
        }
      }
    }
  }

  begin(): void {
    this.draws.begin();
  }

  rejected(draft: Draft): void {
    this.draws.rejected(draft);
  }

  decide(draft: Draft, step: CommandOrStep): object {
    const isOuter = this.calls.length === 0;
    if (isOuter) this.workBefore = draft.work;
    const own = step.type.includes('.') ? this.check(step) : undefined;
    for (const hook of this.before.get(step.type) ?? []) {
      const shown = { ...step, ...own?.fields, id: undefined, metadata: draft.cause.metadata };
      const verdict = this.call(draft, hook, structuredClone(shown), asHook(draft.cause));
      if (verdict instanceof Rejection) return verdict;
    }
    const verdict = own
      ? this.call(draft, own.command, own.fields, { ...draft.cause, type: 'transaction' })
      : this.withHooks(draft, () => ruleFor(step.type)(draft, step));
    if (verdict instanceof Rejection) return verdict;
    if (isOuter) this.draws.accepted();
    if ((!isOuter || this.isInTimer) && !own && commands[step.type].countsAsOrder) draft.notify(ORDER_BY_PLUGIN);
    return verdict;
  }

  /** Checks a step of a plug-in against its schema. */
  check(step: CommandOrStep) {
    // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Deleting it instead would slow every use of the rest.
    const { type, id, metadata, ...given } = step as Record<string, unknown>;
    const command = this.commands.get(step.type);
    if (!command && isPluginType(type)) throw unknownType(step);
    if (!command) return undefined;
    const { data, error } = parseWith(command.fields, given);
    if (error) throw new InvalidStep(step, explain(withoutCodes(error, given)));
    const fields = data as Record<string, unknown>;
    for (const name in fields) {
      const isWrong = name.endsWith('Id') && typeof fields[name] === 'string' && !isId(fields[name]);
      if (isWrong) throw new InvalidStep(step, `${name} ${explain(idSchema.safeParse(fields[name]).error!)}`);
    }
    if (metadata) fields.metadata = Object.freeze({ ...metadata });
    return { command, fields };
  }

  /** Checks that a timer's step would still fit its schema after an erasure. Otherwise it could never run. */
  checkErasable(step: CommandOrStep): void {
    const plugin = this.commands.get(step.type)?.plugin;
    if (!plugin || !this.personal.mayBeIn(step)) return;
    const erased = this.personal.eraseStep(step, new Set(this.personal.usersIn(step)), true, plugin.manifest);
    try {
      this.check(erased as CommandOrStep);
    } catch (cause) {
      const rule = 'the personal fields of a timer must be optional or allow "", so that they can be erased';
      throw new Error(`${rule}: ${messageOf(cause)}`, { cause });
    }
  }

  ownersOf(command: Command, facts: object): string[] | undefined {
    const { personal } = this;
    return personal.mayBeIn(facts) ? [...new Set(stepsOf(command).flatMap((it) => personal.usersIn(it)))] : undefined;
  }

  hear(draft: Draft, line: EventLine): void {
    if (!this.on.has(line.type)) return;
    const event = viewEvent({ cursor: draft.events.cursor, atMs: draft.nowMs, line }, (id) =>
      orders(draft).require(id),
    );
    this.heard.push(JSON.parse(JSON.stringify(event)) as ShopEvent);
    // So that a part of a long task leaves room for its hooks.
    draft.work += 2 * WORK.key;
  }

  /** Hooks wait until the rule that emitted their events is done, since the shop does not add up in the middle of one. */
  withHooks<T>(draft: Draft, work: () => T, run?: (hook: PluginFunction, event: ShopEvent) => void): T {
    const { heard } = this;
    const from = heard.length;
    try {
      const outcome = work();
      if (heard.length === from || outcome instanceof Rejection) return outcome;
      run ??= (hook, event) => this.runHook(draft, hook, event);
      for (const event of heard.splice(from)) {
        for (const hook of this.on.get(event.type)!) draft.runOn(() => run!(hook, event));
      }
      return outcome;
    } finally {
      if (heard.length > from) heard.length = from;
    }
  }

  /** An expiry cannot be refused, so a hook that fails there is undone alone and tried again later. */
  upkeep<T>(draft: Draft, work: () => T): T {
    return this.withHooks(draft, work, (hook, event) => {
      const parked = { plugin: hook.plugin.name, key: WITHIN + event.cursor, atMs: 0, event: { ...event } };
      this.orLater(draft, parked, () => this.runHook(draft, hook, event, true));
    });
  }

  /** Runs a timer that is due, and says whether it must be run again. */
  fire(draft: Draft, timer: Timer): boolean {
    let isUnfinished = false;
    this.orLater(draft, timer, () => {
      // First, so that it can set itself again.
      timers(draft).delete(timer.plugin, timer.key);
      if (!this.plugins.some(({ name }) => name === timer.plugin))
        throw new PluginError(`"${timer.plugin}" was removed`);
      const event = timer.event as ShopEvent | undefined;
      const hook = event && this.on.get(event.type)?.find(({ plugin }) => plugin.name === timer.plugin);
      if (hook) this.runHook(draft, hook, event, true);
      if (!timer.command) return;

      const command = parseShape(timer.command);
      const result = isInvalid(command) ? command : this.asTimer(() => new CommandStep(command).decide(draft));
      if (result === AGAIN) timers(draft).set(timer);
      else if (result.status === 'rejected' && result.reason === 'invalid') {
        throw new PluginError(
          `The timer ${JSON.stringify(timer.key)} of "${timer.plugin}" is malformed: ${result.message}`,
        );
      }
      isUnfinished = result === AGAIN;
    });
    return isUnfinished;
  }

  /** Does the next part of a new version's rewrite of a plug-in's rows, and says whether there was any. */
  rewriteSome(draft: Draft, name: string): boolean {
    return [...this.tables.values()].some(([plugin, table]) => plugin.name === name && table.rewriteSome(draft));
  }

  tableOf(plugin: Plugin, declared: unknown): OwnTable {
    const [owner, table] = this.tables.get(declared) ?? [];
    if (owner === plugin) return table!;
    throw new Error(`the table ${(declared as PluginTable).tableName} is not among its tables in definePlugin`);
  }

  checkWork(draft: Draft): void {
    draft.work += WORK.row;
    if (draft.work - this.workBefore > MOST_WORK)
      throw new Error('it does too much for one commit. Do the rest in a timer');
  }

  inTime(work: () => boolean): boolean | undefined {
    const isDone = this.timeLimit.run(work);
    // Work that is stopped runs no `finally`.
    if (isDone === undefined) [this.calls.length, this.heard.length, this.isInTimer] = [0, 0, false];
    return isDone;
  }

  private runHook(draft: Draft, hook: PluginFunction, event: ShopEvent, isUpkeep = draft.cause.isUpkeep): void {
    const cause = { ...asHook(draft.cause), id: event.commandId, isUpkeep };
    const verdict = this.call(draft, hook, structuredClone(event), cause);
    if (!(verdict instanceof Rejection)) return;
    const advice = 'but a hook on an event cannot reject. Use tx.attempt for a step that may be rejected';
    throw new PluginError(
      `Plug-in "${hook.plugin.name}" failed in ${hook.where}: it met ${String(verdict.reason)}, ${advice}`,
    );
  }

  /** Timers run in their order, so one does not wait for the others. */
  private asTimer<T>(work: () => T): T {
    this.isInTimer = true;
    try {
      return work();
    } finally {
      this.isInTimer = false;
    }
  }

  /** If the work fails, it is undone, and the timer is set to try it again. */
  private orLater(draft: Draft, timer: Timer, work: () => void): void {
    const [savepoint, { cause }] = [draft.savepoint(), draft];
    this.workBefore = draft.work;
    try {
      work();
    } catch (error) {
      if (draft.missed) throw error;
      draft.undoTo(savepoint);
      const times = timer.failed?.times ?? 0;
      const waitMs = error instanceof Overdue ? 1 : Math.min(RETRY_MS.first * 2 ** times, RETRY_MS.longest);
      const failed = { times: times + 1, message: messageOf(error).slice(0, 1_000) };
      timers(draft).set({ ...timer, atMs: draft.nowMs + waitMs, failed });
      if (!(error instanceof Overdue)) draft.warn(new PluginError(`${failed.message}. It will be tried again`));
    } finally {
      draft.cause = cause;
    }
  }

  /** Runs a plug-in's function, and gives its facts or its rejection. */
  private call(draft: Draft, { plugin, where, isHook, fn }: PluginFunction, input: object, cause: Cause): object {
    const { calls } = this;
    const outer = draft.cause;
    draft.cause = cause;
    const call: Call = { host: this, draft, plugin, where, isHook, input: input as Call['input'], isOver: false };
    calls.push(call);
    try {
      if (!this.isInTimer) giveWay(draft, pluginScope(plugin.name));
      if (calls.length > MOST_DEPTH) {
        const last = calls.slice(-5).map((it) => it.where);
        throw new Error(`its commands and hooks run each other in a loop: ${last.join(', then ')}`);
      }
      this.timeLimit.begin(call);
      const returned = fn(new PluginTx(call) as never, input as never);
      if (call.stop) throw STOPPED;
      return verdictIn(call, returned);
    } catch (thrown) {
      const error = call.stop ?? thrown;
      if (error instanceof Rejection) return error;
      if (draft.missed || error instanceof Overdue || error instanceof PluginError) throw error;
      throw failureOf(call, error);
    } finally {
      if (draft.missed && !isHook) learnHabits(draft, { ...input, type: where });
      call.isOver = true;
      calls.pop();
      draft.cause = outer;
    }
  }
}

/** The error that a plug-in's author gets. */
function failureOf({ plugin, where }: Call, error: unknown): PluginError {
  const problem = error instanceof InvalidStep ? `the step ${(error.step as CommandOrStep).type} is malformed: ` : '';
  const hint = /read.only|not extensible/.test(messageOf(error)) ? '. Rows are frozen: set a changed copy' : '';
  const message = `Plug-in "${plugin.name}" failed in ${where}: ${problem}${messageOf(error)}${hint}${placeOf(error)}`;
  return new PluginError(message, { cause: error });
}

/** What a hook runs belongs to the command, but does not get its metadata. */
const asHook = ({ id, caller, traceparent, isUpkeep }: Cause): Cause => ({
  id,
  type: 'transaction',
  caller,
  traceparent,
  isUpkeep,
});

/** The facts or the rejection for what a plug-in's function has returned. */
function verdictIn({ draft, isHook, rejection, attempts }: Call, returned: unknown): object {
  if (returned instanceof Object && 'then' in returned) {
    // It will reject once it uses its `tx`, and an unhandled rejection ends the process.
    Promise.resolve(returned).catch(() => undefined);
    throw new Error('it returned a promise, and a commit cannot wait for one');
  }
  if (returned instanceof Rejection) return returned;
  if (rejection) throw new Error(`it called tx.reject("${rejection.reason}") without returning that`);
  const attempted = attempts?.get(returned);
  if (attempted || isHook) return attempted ?? {};
  // A rule may return the result of a step as its own.
  const isOfStep = isObject(returned) && returned.status === 'accepted';
  return factsOf(draft, isOfStep ? { ...returned, type: undefined, status: undefined } : returned, 'its result');
}
