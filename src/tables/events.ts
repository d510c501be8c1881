import { z } from 'zod';
import type { ShopEvent } from '../contract/events.js';
import { isObject } from '../contract/parse.js';
import { orderState } from '../contract/subjects/orders.js';
import { isFlatStringMap, isoTime, type Metadata } from '../contract/values.js';
import { cursorOf } from '../store/cursors.js';
import { firstNumberIn, type JournalPage } from '../store/journal.js';
import { field, packerOf } from '../store/packer.js';
import { asText } from '../store/writer.js';
import { offerRow, viewOffer } from './offers.js';
import { contentsOf, orderAsItWas, viewOrder } from './order-views.js';
import { aftermath, contents, metadataOf, type Order, orderRow } from './orders.js';

/*
 * An event is one line of a page of the journal. It holds no copy of its order, but only the fields that the
 * order's row may later change. So most orders' lines and metadata are stored once, however many events they have.
 */

/** `true` stands for metadata that is stored elsewhere in the event or its order. */
const sharedMetadata = z.custom<Metadata | true>((it) => it === true || isFlatStringMap(it)).optional();

/** An order as an event left it. */
const version = z.object({
  orderId: field.text,
  state: orderState,
  version: field.count,
  /** `true` if it is the event's own. */
  laterMetadata: sharedMetadata,
  ...aftermath,
  /** Unless they are still its first. */
  contents: contents.optional(),
  /** An event that was converted or erased has a full copy of the order. */
  whole: orderRow.optional(),
});

export const eventLine = z.object({
  type: field.text,
  /** Absent if it is the order's id. */
  commandId: field.text.optional(),
  order: version.optional(),
  /** `true` if it is all that the order then had. */
  metadata: sharedMetadata,
  wallets: z
    .array(z.object({ userId: field.text, change: z.int(), balance: field.count, assetId: field.text.optional() }))
    .readonly()
    .optional(),
  /** The other facts, as they are shown. */
  facts: z.custom<object>(isObject).optional(),
  caller: field.text.optional(),
  offer: offerRow.optional(),
  remainder: version.optional(),
  traceparent: field.text.optional(),
});

export type OrderVersion = z.output<typeof version>;
export type EventLine = z.output<typeof eventLine>;

const packer = packerOf(eventLine);
export const encodeEvent = asText(packer.write);

/** `own` is the metadata of the event's command. */
export function versionOf(order: Order, own: Metadata | undefined): OrderVersion {
  const { orderId, state, laterMetadata, expiresAtMs, restocked, reason, refunded, refundedLines } = order;
  return {
    orderId,
    state,
    version: order.version,
    laterMetadata: own && laterMetadata === own ? true : laterMetadata,
    expiresAtMs,
    restocked,
    reason,
    refunded,
    refundedLines,
    contents: order.placed && contentsOf(order),
  };
}

export const wholeVersionOf = (whole: Order): OrderVersion => ({
  orderId: whole.orderId,
  state: whole.state,
  version: whole.version,
  whole,
});

export interface StoredEvent {
  cursor: string;
  atMs: number;
  line: EventLine;
}

export function eventIn(page: JournalPage, index: number): StoredEvent {
  const number = firstNumberIn(page) + index;
  try {
    return { cursor: cursorOf(number, page.tag), atMs: page.atMs, line: packer.decode(page.lines[index]!) };
  } catch (cause) {
    throw new Error(`Event ${number} is damaged`, { cause });
  }
}

export const commandIdOf = ({ commandId, order }: EventLine) => commandId ?? order?.orderId ?? '';

/** Whether two neighbouring events come from one command. */
export const isSameCommand = (one: StoredEvent, other: StoredEvent | undefined) =>
  one.atMs === other?.atMs && commandIdOf(one.line) === commandIdOf(other.line);

/** The ids of the orders whose rows are needed to show an event. */
export const ordersBehind = ({ order, remainder }: EventLine) =>
  [order, remainder].flatMap((it) => (it && !it.whole ? it.orderId : []));

/** An event's orders as it left them, and its own metadata. `rowOf` gives the row of each of `ordersBehind` it. */
export function resolveEvent({ atMs, line }: StoredEvent, rowOf: (orderId: string) => Order) {
  let metadata = line.metadata === true ? undefined : line.metadata;
  function resolve({ whole, contents, laterMetadata, ...later }: OrderVersion): Order {
    if (whole) return whole;
    const then = orderAsItWas(rowOf(later.orderId), later.state, contents);
    return Object.assign(then, later, {
      updatedAtMs: atMs,
      laterMetadata: laterMetadata === true ? metadata : laterMetadata,
    });
  }
  const order = line.order && resolve(line.order);
  if (order && line.metadata === true) metadata = metadataOf(order);
  return { order, remainder: line.remainder && resolve(line.remainder), metadata };
}

/** A type that this version does not know is passed on, with its facts. */
export function viewEvent(event: StoredEvent, rowOf: (orderId: string) => Order): ShopEvent {
  const { type, commandId, caller, traceparent, facts, offer, wallets } = event.line;
  const { order, remainder, metadata } = resolveEvent(event, rowOf);
  const view: Record<string, unknown> = {
    cursor: event.cursor,
    type,
    at: isoTime(event.atMs),
    commandId: commandId ?? order?.orderId,
  };
  if (caller !== undefined) view.caller = caller;
  if (traceparent !== undefined) view.traceparent = traceparent;
  if (order) view.order = viewOrder(order);
  Object.assign(view, facts);
  if (offer) view.offer = viewOffer(offer);
  if (wallets)
    view.wallets = wallets.map(({ assetId, ...rest }) => (assetId === undefined ? rest : { ...rest, assetId }));
  if (remainder) view.remainder = viewOrder(remainder);
  if (metadata) view.metadata = metadata;
  return view as unknown as ShopEvent;
}
