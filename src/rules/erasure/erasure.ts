import { hash } from 'node:crypto';
import { type ShopEvent, usersOf } from '../../contract/events.js';
import { isObject } from '../../contract/parse.js';
import { RESERVED_IN_EVENT } from '../../contract/plugins.js';
import type { Metadata } from '../../contract/values.js';
import { numberOf } from '../../store/cursors.js';
import type { InstalledPlugin } from '../../tables/plugins.js';
import type { Mention } from '../../tables/users.js';
import { isOfPlugin, Personal, personalNamesOf } from './personal.js';

/** The fields that name something which gathers metadata, or which a command can name in place of its user. */
const HOLDER_IDS = ['orderId', 'offerId', 'saleId'] as const;
type HolderId = (typeof HOLDER_IDS)[number];

/** An order, an offer or a sale, as it is shown. */
export type Holder = Partial<Record<HolderId | 'userId' | 'payerId', string | undefined>> & {
  metadata?: Metadata | undefined;
};

/** The entries of metadata that a holder loses, from the event with the number `from` on. */
interface Loss {
  from: number;
  /** Their hashes. */
  entries: Set<string>;
  /** For an order: who paid for it. That user's history has all its events. */
  payerId: string | undefined;
}

/** The holder that a mention names. */
export const holderIn = (name: string): Holder => ({
  [name.slice(0, name.indexOf(':'))]: name.slice(name.indexOf(':') + 1),
});

const byHolder = <T>(make: () => T) => ({ orderId: make(), offerId: make(), saleId: make() });
const idFieldOf = (holder: Holder) => HOLDER_IDS.find((field) => holder[field] !== undefined);
/** An event's own metadata may have any keys, and so may an item's attributes. */
const isHolder = (fact: [string, unknown]): fact is [string, Holder] =>
  fact[0] !== 'metadata' && fact[0] !== 'attributes' && isObject(fact[1]) && idFieldOf(fact[1]) !== undefined;
const payerIn = ({ userId, payerId }: Holder) => payerId ?? userId;
const isPaidBy = (event: ShopEvent, userId: string) => 'order' in event && payerIn(event.order) === userId;
const hashOf = (entry: [string, string]) => hash('sha256', JSON.stringify(entry), 'base64url').slice(0, 16);
const entriesOf = (metadata: Metadata = {}) => Object.entries(metadata).map(hashOf);

/** The same object if no entry goes. */
export function withoutEntries(metadata: Metadata | undefined, goes: (entry: [string, string]) => boolean) {
  const entries = Object.entries(metadata ?? {});
  const staying = entries.filter((entry) => !goes(entry));
  if (staying.length === entries.length) return metadata;
  return staying.length === 0 ? undefined : Object.fromEntries(staying);
}

/**
 * What is to be erased for some users. An order gathers the metadata of every command that changes it, and can
 * change hands, so it loses entries one by one: what other people's commands gave it stays.
 */
export class Erasure {
  /** The ids of the commands that are about the users. */
  readonly commands = new Set<string>();
  /** The ids of commands that may be about them, but were not decided in time to tell, or have been pruned. */
  readonly presumed = new Set<string>();
  /** The orders, offers and sales that are or were theirs. */
  readonly owned = byHolder(() => new Set<string>());
  readonly losses = byHolder(() => new Map<string, Loss>());

  /** The ids of more commands that are about the users, as their jobs or results say. They may have left no event. */
  readonly asked = new Set<string>();

  constructor(
    readonly users: ReadonlySet<string>,
    readonly plugins: ReadonlyMap<string, InstalledPlugin> = new Map(),
    readonly personal = new Personal([...plugins.values()].map(personalNamesOf)),
  ) {}

  /** What erasing each user of a command would take from sales, and from orders that the user did not pay for. */
  static mentionsIn(events: ShopEvent[]): Mention[] {
    return [...new Set(events.flatMap(usersOf))].flatMap((userId) => {
      if (events.every((event) => isPaidBy(event, userId))) return [];
      const erasure = new Erasure(new Set([userId]));
      erasure.see(events);
      return (['orderId', 'saleId'] as const).flatMap((field) =>
        [...erasure.losses[field]]
          .filter(([, { payerId }]) => payerId !== userId)
          .map(([id, { entries, payerId }]) => ({ userId, holder: `${field}:${id}`, entries: [...entries], payerId })),
      );
    });
  }

  /** Whether some facts name any of the users. */
  names(facts: object): boolean {
    return usersOf(facts).some((userId) => this.users.has(userId));
  }

  /** Notes what is to be erased because of the events of one command. */
  see(events: ShopEvent[]): void {
    const isAbout = events.some((event) => this.names(event));
    if (isAbout) this.commands.add(events[0]!.commandId);
    for (const event of events) {
      // A plug-in's facts may look like anything.
      if (isOfPlugin(event.type)) continue;
      const from = numberOf(event.cursor);
      const holders = Object.entries<unknown>({ ...event })
        .filter(isHolder)
        .map(([, holder]) => holder);
      for (const holder of holders) {
        if (isAbout) this.lose(holder, from, entriesOf(event.metadata));
        if (this.names(holder)) this.claim(holder, from);
      }
    }
  }

  /** Notes that something is the users' own, with all the metadata that it has. */
  claim(holder: Holder, from?: number): void {
    const field = idFieldOf(holder)!;
    this.owned[field].add(holder[field]!);
    this.lose(holder, from, entriesOf(holder.metadata));
  }

  /** The same for events that were pruned, from the mention that the prune left. */
  recall({ holder, entries, payerId }: Mention): void {
    this.lose({ ...holderIn(holder), payerId }, 0, [...entries]);
  }

  /** The orders that lose something and that none of the users paid for, each with who did. */
  ordersOfOthers(): Map<string, string> {
    const payers = [...this.losses.orderId].map(([orderId, { payerId }]) => [orderId, payerId!] as const);
    return new Map(payers.filter(([, payerId]) => !this.users.has(payerId)));
  }

  /** What stays of a holder's metadata, as of an event or now. It is the same object if all of it does. */
  kept(holder: Holder, at = Infinity): Metadata | undefined {
    const { metadata } = holder;
    const loss = this.lossOf(holder);
    return !loss || at < loss.from ? metadata : withoutEntries(metadata, (entry) => loss.entries.has(hashOf(entry)));
  }

  /** The facts of an event, without the users' names and what its holders lose. */
  eraseFacts<Facts extends object>(facts: Facts, type: string, commandId: string, at: number): Facts {
    if (isOfPlugin(type))
      return this.personal.erase(facts, type, this.users, this.commands.has(commandId), RESERVED_IN_EVENT);
    const erased = Object.entries(facts).map((fact: [string, unknown]) => {
      if (fact[0] === 'name' && this.names(facts)) return ['name', ''];
      return isHolder(fact) && fact[1].metadata ? [fact[0], { ...fact[1], metadata: this.kept(fact[1], at) }] : fact;
    });
    return Object.fromEntries(erased) as Facts;
  }

  /** The same for an event as it is shown, which also loses its own metadata. */
  eraseShown(event: ShopEvent): object {
    const { type, commandId, cursor, metadata } = event;
    const erased = this.eraseFacts(event, type, commandId, numberOf(cursor));
    return { ...erased, metadata: this.commands.has(commandId) ? undefined : metadata };
  }

  /** A result without what plug-ins have put in it about the users. */
  eraseResult(result: Record<string, unknown>): Record<string, unknown> {
    const id = String(result.id);
    return this.personal.eraseResult(result, this.users, this.commands.has(id) || this.asked.has(id));
  }

  private lossOf(holder: Holder): Loss | undefined {
    const field = idFieldOf(holder)!;
    return this.losses[field].get(holder[field]!);
  }

  /** Without `from`, the loss begins where events have said, or else before them all. */
  private lose(holder: Holder, from: number | undefined, entries: string[]): void {
    if (entries.length === 0) return;
    const field = idFieldOf(holder)!;
    const loss = this.lossOf(holder) ?? { from: from ?? 0, entries: new Set(), payerId: payerIn(holder) };
    loss.from = Math.min(loss.from, from ?? Infinity);
    for (const entry of entries) loss.entries.add(entry);
    this.losses[field].set(holder[field]!, loss);
  }
}
