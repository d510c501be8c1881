import { randomUUID } from 'node:crypto';
import type { CommandOrStep, Reason } from '../../contract/commands.js';
import { type EventType, usersOf } from '../../contract/events.js';
import { isObject, parseStep } from '../../contract/parse.js';
import { RESERVED_IN_EVENT, RESERVED_IN_RESULT, PLUGIN_NAME, PLUGIN_NAME_RULE } from '../../contract/plugins.js';
import { UNRECORDED } from '../../contract/results.js';
import type { UserSummary } from '../../contract/subjects/users.js';
import { explain, isId } from '../../contract/values.js';
import { type Plugin, type PluginEventDeclaration, ROWS } from '../../plugin/types.js';
import { WHOLE_SHOP } from '../../store/deadlines.js';
import type { Draft } from '../../store/draft.js';
import { MOST_LOADED } from '../../store/entries.js';
import { WORK } from '../../store/workspace.js';
import { holdings } from '../../tables/assets.js';
import { viewOrder } from '../../tables/order-views.js';
import { orders } from '../../tables/orders.js';
import { timers } from '../../tables/plugins.js';
import { sales } from '../../tables/sales.js';
import { userScope } from '../../tables/scopes.js';
import { Doubt, giveWay, runUpkeep, SETTLED_DOUBTS } from '../due.js';
import { emit } from '../emit.js';
import { currentOrder } from '../orders/current.js';
import { causeOfStep, Rejection } from '../rule.js';
import { currentView, stockScopesOf } from '../sales/sale.js';
import { userOf } from '../users/wallets.js';
import type { Draws } from './draws.js';
import { frozen, keyIn, type OwnTable, parseWith } from './rows.js';

/* The only thing that a plug-in's code is given. It changes money, stock and items only by running commands. */

/** What a `Tx` needs of the plug-ins around it. */
export interface Host {
  readonly draws: Draws;
  decide(draft: Draft, step: CommandOrStep): object;
  /** Checks a step that is not to be run yet. */
  check(step: CommandOrStep): unknown;
  checkErasable(step: CommandOrStep): void;
  withHooks<T>(draft: Draft, work: () => T): T;
  tableOf(plugin: Plugin, declared: unknown): OwnTable;
  /** Throws once the plug-ins have done too much for one command. */
  checkWork(draft: Draft): void;
}

/** One run of a plug-in's function. */
export interface Call {
  readonly host: Host;
  readonly draft: Draft;
  readonly plugin: Plugin;
  /** As in `wheel.spin` or `on order.expired`. */
  readonly where: string;
  readonly isHook: boolean;
  readonly input: Record<string, unknown>;
  isOver: boolean;
  /** What ends it, whatever the function does next: a rejected step, something that is overdue, or an error. */
  stop?: unknown;
  /** What `tx.reject` gave, and what stands behind each rejection that `tx.attempt` gave. */
  rejection?: Rejection;
  attempts?: Map<unknown, Rejection>;
}

/** One instance, since building a stack trace is slow. */
export const STOPPED = new Error('The command has ended. Catching this changes nothing');

const REASON = /^[a-z][a-z0-9_]{0,63}$/;

/** Checks the facts of a result or an event, which may not use the `reserved` names. */
export function factsOf(draft: Draft, given: unknown, what: string, reserved = RESERVED_IN_RESULT): object {
  const facts = frozen(draft, given ?? {}, what);
  if (!isObject(facts)) throw new Error(`${what} must be an object`);
  const name = reserved.find((it) => it in facts);
  if (name !== undefined) throw new Error(`${what} cannot have a fact named ${name}`);
  return facts;
}

/** Has whatever `work` throws end the call, even if the plug-in catches it. */
function guarded<T>(call: Call, work: (draft: Draft) => T): T {
  if (call.isOver) throw new Error(`The tx of ${call.where} was used after its function had returned`);
  if (call.stop) throw STOPPED;
  try {
    call.host.checkWork(call.draft);
    return work(call.draft);
  } catch (error) {
    call.stop ??= error;
    throw STOPPED;
  }
}

function stepIn(input: unknown): CommandOrStep {
  const step = parseStep(input);
  if (typeof step !== 'string') return step;
  throw new Error(`the step ${isObject(input) ? String(input.type) : ''} is malformed: ${step}`);
}

/** The note of how many of the present command's attempts were rejected while something was due. */
const DOUBTS = 'doubts';

/** Something overdue, such as a hold, may be why an attempt was rejected. That is done first, and the command rerun. */
function doubt(draft: Draft, { liftedBy }: Rejection): void {
  if (!draft.anyDue || draft.cause.isUpkeep || liftedBy.length === 0) return;
  const doubts = (draft.notes.get(DOUBTS) ?? 0) + 1;
  draft.notes.set(DOUBTS, doubts);
  if (doubts > (draft.notes.get(SETTLED_DOUBTS) ?? 0))
    throw new Doubt(() => liftedBy.some((it) => runUpkeep(draft, it)));
}

/** Like the read, it leaves out the assets of a user who has thousands of kinds. */
function viewUser(draft: Draft, userId: string): UserSummary | null {
  const { name = '', funds, heldFunds, frozen = false } = userOf(draft, userId);
  const keys = holdings.indexes.byUser(draft).front(userId, MOST_LOADED);
  const amounts = keys.flatMap((key) => holdings(draft).get(key) ?? []).map((it) => [it.assetId, it.amount] as const);
  const assets = keys.length < MOST_LOADED && { assets: Object.fromEntries(amounts) };
  return funds === undefined ? null : { userId, name, funds, heldFunds, frozen, ...assets };
}

class TableRows {
  readonly #call: Call;
  readonly #table: OwnTable;

  constructor(call: Call, table: OwnTable) {
    this.#call = call;
    this.#table = table;
  }

  get(key: unknown) {
    return guarded(this.#call, (draft) => this.#table.get(draft, key));
  }

  set(key: unknown, row: unknown): void {
    guarded(this.#call, (draft) => this.#table.set(draft, key, row));
  }

  delete(key: unknown): void {
    guarded(this.#call, (draft) => this.#table.delete(draft, key));
  }

  find(index: string, options?: object) {
    return guarded(this.#call, (draft) => this.#table.find(draft, index, options));
  }
}

export class PluginTx {
  // Private at run time too, so that the draft is out of a plug-in's reach.
  readonly #call: Call;
  readonly id: string;
  readonly now: number;
  readonly dryRun: boolean;

  constructor(call: Call) {
    this.#call = call;
    this.id = call.draft.cause.id;
    this.now = call.draft.nowMs;
    this.dryRun = call.draft.dryRun !== undefined;
  }

  [ROWS](declared: unknown): TableRows {
    const call = this.#call;
    return guarded(call, () => new TableRows(call, call.host.tableOf(call.plugin, declared)));
  }

  random(): number {
    const { host, plugin, where, input } = this.#call;
    const userId = typeof input.userId === 'string' ? input.userId : '';
    return guarded(this.#call, (draft) => host.draws.next(draft, `${plugin.name} ${where}`, userId));
  }

  run(input: unknown): object {
    const result = this.#step(input);
    if (!(result instanceof Rejection)) return result;
    this.#call.stop = result;
    throw STOPPED;
  }

  attempt(input: unknown): object {
    const call = this.#call;
    const savepoint = guarded(call, (draft) => draft.savepoint());
    const verdict = this.#step(input);
    if (!(verdict instanceof Rejection)) return verdict;
    const rejection = verdict as Rejection;
    guarded(call, (draft) => {
      draft.undoTo(savepoint);
      doubt(draft, rejection);
    });
    const { reason, facts } = rejection;
    const result = { type: (input as CommandOrStep).type, status: 'rejected', reason, ...facts };
    (call.attempts ??= new Map()).set(result, rejection);
    return result;
  }

  /* Before each of these reads, whatever is overdue and would show in it expires. */

  user(userId: unknown) {
    return this.#read(userId, (draft, id) => {
      giveWay(draft, userScope(id));
      return viewUser(draft, id);
    });
  }

  sale(saleId: unknown) {
    return this.#read(saleId, (draft, id) => {
      const sale = sales(draft).get(id);
      for (const scope of sale ? stockScopesOf(sale) : []) giveWay(draft, scope);
      return sale ? currentView(draft, sale) : null;
    });
  }

  order(orderId: unknown) {
    return this.#read(orderId, (draft, id) => {
      const order = draft.cause.isUpkeep ? orders(draft).get(id) : currentOrder(draft, { orderId: id });
      return order && !(order instanceof Rejection) ? viewOrder(order) : null;
    });
  }

  reject(reason: unknown, facts?: unknown): object {
    const call = this.#call;
    return guarded(call, (draft) => {
      if (typeof reason !== 'string' || !REASON.test(reason) || (UNRECORDED as readonly string[]).includes(reason)) {
        throw new Error(`a reason must be a word of the plug-in's own, such as "no_spins_left"`);
      }
      // An overdue expiry may lift the rejection, since the plug-in's hook on it may give back what it has counted.
      const liftedBy = call.plugin.manifest.on.some((type) => type.endsWith('.expired')) ? [WHOLE_SHOP] : [];
      call.rejection = new Rejection(reason as Reason, factsOf(draft, facts, `the rejection ${reason}`), liftedBy);
      return call.rejection;
    });
  }

  emit(event: unknown, given?: unknown): void {
    const { host, plugin } = this.#call;
    guarded(this.#call, (draft) => {
      const name = isObject(event) ? event.name : event;
      if (typeof name !== 'string' || !PLUGIN_NAME.test(name))
        throw new Error(`an event's type must be ${PLUGIN_NAME_RULE}`);
      const declared = isObject(event)
        ? (event as unknown as PluginEventDeclaration)
        : plugin.events.find((it) => it.name === name);
      const parsed = declared && parseWith(declared.facts, given ?? {});
      if (parsed?.error) throw new Error(`the event ${name} does not fit its schema: ${explain(parsed.error)}`);
      const facts = factsOf(draft, parsed ? parsed.data : given, `the event ${name}`, RESERVED_IN_EVENT);
      if (!usersOf(facts).every(isId)) throw new Error(`the event ${name} names a user by something that is not an id`);
      host.withHooks(draft, () => emit(draft, `${plugin.name}.${name}` as EventType, facts));
    });
  }

  schedule(key: unknown, at: unknown, input: unknown): string {
    const { host, plugin } = this.#call;
    return guarded(this.#call, (draft) => {
      if (typeof at !== 'number' || !(Math.abs(at) < 8e15)) throw new Error('a timer needs a time in milliseconds');
      const step = stepIn(input);
      host.check(step);
      host.checkErasable(step);
      const id = `${plugin.name}.timer-${randomUUID()}`;
      // One that is overdue runs in the next commit, so that no timer can keep a commit going by setting itself again.
      const atMs = Math.max(Math.ceil(at), draft.nowMs + 1);
      const command = frozen(draft, { ...step, id }, 'the step of a timer');
      timers(draft).set({ plugin: plugin.name, key: keyIn(key), atMs, command, event: undefined, failed: undefined });
      return id;
    });
  }

  unschedule(key: unknown): void {
    guarded(this.#call, (draft) => timers(draft).delete(this.#call.plugin.name, keyIn(key)));
  }

  #step(input: unknown): object {
    const { host } = this.#call;
    return guarded(this.#call, (draft) => {
      const step = stepIn(input);
      const { cause } = draft;
      draft.cause = causeOfStep(cause, step);
      const verdict = host.decide(draft, step);
      draft.cause = cause;
      return verdict instanceof Rejection ? verdict : Object.assign({ type: step.type, status: 'accepted' }, verdict);
    });
  }

  #read<T>(id: unknown, view: (draft: Draft, id: string) => T | null): T | null {
    return guarded(this.#call, (draft) => {
      const shown = isId(id) || Number.isSafeInteger(id) ? view(draft, String(id)) : null;
      draft.work += WORK.key;
      // A copy, since a view shares its metadata with the row.
      return shown && structuredClone(shown);
    });
  }
}
