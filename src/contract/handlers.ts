import { z } from 'zod';
import { bounded, plainName } from './declare.js';
import type { EventType, Journalled, ShopEvent } from './events.js';
import { queueName } from './names.js';
import type { PluginType } from './plugins.js';

/** A type of event, in which `*` stands for anything. The last two members keep an editor's suggestions. */
export type EventPattern = EventType | ((PluginType | `${string}*${string}`) & {});

/** The types that a pattern may match. It is not recursive, since TypeScript could not then compare two packages' clients. */
type Expanded<P extends string> = P extends `${infer Head}*${infer Rest}`
  ? `${Head}${string}${Rest extends `${string}*${string}` ? '' : Rest}`
  : P;

/** The events that some patterns match. One that matches no built-in type is a plug-in's. */
export type EventMatching<P extends string> = P extends unknown
  ? [Extract<EventType, Expanded<P>>] extends [never]
    ? Journalled & { type: Expanded<P>; [fact: string]: unknown }
    : ShopEvent<Extract<EventType, Expanded<P>>>
  : never;

export interface HandlerOptions<P extends EventPattern = EventPattern> {
  /** Up to 100 types such as `order.confirmed`, or patterns such as `order.*`. One that matches nothing is refused. */
  events: readonly P[];
  /** How often an event is tried before it is parked. Default: 10, which takes about 9 minutes. */
  attempts?: number | undefined;
  /** The pause before the first retry, which then doubles. Default: 1,000. */
  backoffMs?: number | undefined;
  /** How many events this process handles at once. Default: 10. */
  concurrency?: number | undefined;
  /** Where a new handler starts: after a cursor, or `0` for the oldest event that is kept. Default: `now`. */
  after?: string | undefined;
  /**
   * How long this process may be dead or blocked before its events go to another, which takes up to twice that. A slow
   * `await` is fine. Default: 10,000.
   */
  lockMs?: number | undefined;
}

export interface HandlerContext {
  /** `<shop>/<handler>/<cursor>`. It is the same in every attempt and after parking: use it as an idempotency key. */
  id: string;
  /** From 1. It starts again when a parked event is retried. */
  attempt: number;
}

export type HandlerFunction<Event = ShopEvent> = (event: Event, context: HandlerContext) => unknown;

export interface Handler {
  readonly name: string;
  /** Lets the events under way finish, and takes no more in this process. The subscription stays. */
  close(): Promise<void>;
}

const DAY_MS = 86_400_000;
const eventsProblem = 'must list from 1 to 100 types of event';

export const handlerOptions = z.strictObject({
  name: plainName,
  events: z.array(z.string('must be a type of event'), eventsProblem).min(1, eventsProblem).max(100, eventsProblem),
  attempts: bounded(1, 1_000).default(10),
  backoffMs: bounded(0, DAY_MS).default(1_000),
  concurrency: bounded(1, 10_000).default(10),
  after: z.string('must be the cursor of an event, "0" or "now"').default('now'),
  lockMs: bounded(500, DAY_MS).default(10_000),
});

/** What a shop keeps of a handler's options. The rest are each process's own. */
export type HandlerSettings = Pick<z.output<typeof handlerOptions>, 'events' | 'attempts' | 'backoffMs'>;

/** It has the shop's hash tag, so one script can add jobs and move the handler's cursor. */
export const handlerQueueName = (shop: string, name: string) => `${queueName(shop)}-${name}`;

export const handlerJobId = (shop: string, name: string, cursor: string) => `${shop}/${name}/${cursor}`;

/** Not a number for a job that someone else has added to a handler's queue. */
export const eventNumberOf = (jobId: string) => Number(/^[^/]+\/[^/]+\/(\d+)(\.\d+)?$/.exec(jobId)?.[1]);
