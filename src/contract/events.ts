import type { z } from 'zod';
import { type Named, named } from './declare.js';
import { StockadeError } from './errors.js';
import { isPluginType, pluginOf } from './plugins.js';
import { type Declared, declared } from './subjects/index.js';
import type { Metadata } from './values.js';

type Events = Named<Declared<'event'>>;
export const events: Events = named(declared('event'));

/** What comes before the dot in the shop's own events. A plug-in of such a name could pass its events off as those. */
export const EVENT_NOUNS = new Set(Object.keys(events).map(pluginOf));

export type EventType = keyof Events;
export type EventFacts<T extends EventType> = z.output<Events[T]['facts']>;

export interface Journalled {
  cursor: string;
  at: string;
  /** An expiry has no command of its own. It names its order, or the command that placed its listing or offer. */
  commandId: string;
  /** The name of the key that sent the command, if it has one. */
  caller?: string;
  /** The span that sent the command, as a W3C header, if it was sampled. */
  traceparent?: string;
  metadata?: Metadata;
}

export type ShopEvent<T extends EventType = EventType> = T extends unknown
  ? Journalled & { type: T } & EventFacts<T>
  : never;

export type OrderEventType = Extract<EventType, `order.${string}`>;
export type OrderEvent = ShopEvent<OrderEventType>;

/** The journal has no last page: `cursor` always says where to go on from. */
export interface EventPage {
  items: ShopEvent[];
  cursor: string;
}

type Part = Record<string, unknown>;

function addUser(users: string[], userId: unknown): void {
  if (typeof userId === 'string' && !users.includes(userId)) users.push(userId);
}

/** Spelled out, since reading fields by a variable name would cost each event several microseconds. */
function addUsers(users: string[], { userId, fromId, toId, buyerId, sellerId, payerId }: Part): void {
  for (const named of [userId, fromId, toId, buyerId, sellerId, payerId]) addUser(users, named);
}

/** The users that an event is about, each once. It goes by the names of facts, and so serves types that are added later. */
export function usersOf(event: object): string[] {
  const { order, offer, wallets = [] } = event as { order?: Part; offer?: Part; wallets?: Part[] };
  const users: string[] = [];
  addUsers(users, event as Part);
  if (order) addUsers(users, order);
  if (offer) addUser(users, offer.userId);
  for (const { userId } of wallets) addUser(users, userId);
  return users;
}

/** In a pattern, `*` stands for anything. */
export const typesMatching = (patterns: readonly string[]) =>
  new RegExp(`^(${patterns.map((pattern) => pattern.replaceAll('.', '\\.').replace(/\*+/g, '.*')).join('|')})$`);

/** A plug-in need not declare its events, so a pattern counts if any name after the plug-in's would match it. */
export function checkPatterns(option: string, patterns: string[], plugins: { name: string }[]): void {
  for (const pattern of patterns) {
    const event = pattern.slice(pattern.lastIndexOf('.') + 1).replaceAll('*', 'x');
    const types = [...Object.keys(events), ...plugins.map(({ name }) => `${name}.${event}`).filter(isPluginType)];
    if (/^[\w.*-]{1,81}$/.test(pattern) && types.some((type) => typesMatching([pattern]).test(type))) continue;
    const problem = `${option} ${JSON.stringify(pattern)} matches no type of event, as "order.*" would`;
    throw new StockadeError('invalid', problem);
  }
}
