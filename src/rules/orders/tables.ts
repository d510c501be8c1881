import { digestIn, digestLengthIn } from '../../store/digest.js';
import { Draft, perDraft } from '../../store/draft.js';
import { FORMAT_1_DIGEST_LENGTH } from '../../store/format-1-digest.js';
import { commandLetters } from '../../store/letters.js';
import { prunedIds } from '../../store/pruned-ids.js';
import { records } from '../../store/records.js';
import { addToTotal, totals } from '../../store/totals.js';
import { reject } from '../rule.js';
import { listOrder, unlistOrder } from '../users/shoppers.js';
import { ordersBySale } from './by-sale.js';
import type { Order } from './order.js';
import { packOrder, unpackOrder } from './packed-order.js';
import { keepingPlacing, withPlacing } from './placing.js';

/*
 * Orders lie among the records. One that `place-order` made under its own id is that command's record, which
 * saves a rush a second value for each order. Any other stands under a field that no command's id can be.
 */

const ORDER = commandLetters.of('place-order')!;
const ALONE = '\x1f';
/** The total that counts the orders which stand alone. While there is none, nothing looks for one. */
export const STANDING_ALONE = 'lone-orders';
const NO_DIGEST = ' '.repeat(FORMAT_1_DIGEST_LENGTH);

/** The fields of `records` at which an order may lie. */
export const fieldsOfOrder = (orderId: string) => [orderId, ALONE + orderId] as const;
export const orderIdAt = (field: string) => (field.startsWith(ALONE) ? field.slice(1) : field);

export const orderRecord = (order: Order, digest = NO_DIGEST, packed = packOrder(order)) => digest + ORDER + packed;

/** The order in a record, if it holds one. */
export function orderIn(field: string, record: string): Order | undefined {
  const at = digestLengthIn(record);
  return record[at] === ORDER ? unpackOrder(orderIdAt(field), record.slice(at + 1)) : undefined;
}

export const isFormat1Order = (field: string, record: string) =>
  !field.startsWith(ALONE) &&
  digestLengthIn(record) === FORMAT_1_DIGEST_LENGTH &&
  record[FORMAT_1_DIGEST_LENGTH] === ORDER;

interface Unpacked {
  field: string;
  record: string;
  order: Order;
}

/** Each entry holds only while its record is the current one, so an undo needs to tell it nothing. */
const unpacked = perDraft(() => new Map<string, Unpacked>());

function at(draft: Draft, how: 'get' | 'peek', field: string): Unpacked | undefined {
  const record = records(draft)[how](field);
  if (record === undefined) return undefined;
  const known = unpacked(draft).get(field);
  if (known?.record === record) return known;
  const order = orderIn(field, record);
  return order && unpacked(draft).set(field, { field, record, order }).get(field);
}

function find(draft: Draft, how: 'get' | 'peek', orderId: string): Unpacked | undefined {
  return at(draft, how, orderId) ?? (totals(draft)[how](STANDING_ALONE) ? at(draft, how, ALONE + orderId) : undefined);
}

export const getOrder = (draft: Draft, orderId: string) => find(draft, 'get', orderId)?.order;
export const peekOrder = (draft: Draft, orderId: string) => find(draft, 'peek', orderId)?.order;

export function peekOrderId(draft: Draft, orderId: string, commandId: string): void {
  peekOrder(draft, orderId);
  if (orderId !== commandId) prunedIds(draft).peek(orderId);
  if (totals(draft).peek(STANDING_ALONE)) prunedIds(draft).peek(ALONE + orderId);
}

/** An id stays taken when its order is pruned. That of the present command is known not to have been. */
export function checkOrderId(draft: Draft, orderId: string) {
  const taken =
    getOrder(draft, orderId) ??
    ((orderId !== draft.cause.id && prunedIds(draft).has(orderId)) ||
      (totals(draft).get(STANDING_ALONE) && prunedIds(draft).has(ALONE + orderId)));
  return taken ? reject('order_exists', { orderId }) : undefined;
}

const fieldOfNew = ({ cause }: Draft, orderId: string) =>
  cause.id === orderId && cause.type === 'place-order' ? orderId : ALONE + orderId;

/** Where an order lies, or will once the present command has made it. */
export const fieldFor = (draft: Draft, orderId: string) =>
  find(draft, 'get', orderId)?.field ?? fieldOfNew(draft, orderId);

/* Only `transitions.ts` calls these two. They return the packed order. */

export function insertOrder(draft: Draft, order: Order): string {
  const { orderId } = order;
  const field = fieldOfNew(draft, orderId);
  listOrder(draft, order.userId, field);
  for (const { saleId } of order.lines) ordersBySale(draft).list(saleId, field);
  if (field !== orderId) addToTotal(draft, STANDING_ALONE, 1);

  const packed = packOrder(field === orderId ? withPlacing(order) : order);
  records(draft).set(orderRecord(order, field === orderId ? draft.digest : NO_DIGEST, packed), field);
  return packed;
}

export function updateOrder(draft: Draft, changed: Order): string {
  const { field, record: stored, order: before } = find(draft, 'get', changed.orderId)!;
  if (changed.userId !== before.userId) {
    unlistOrder(draft, before.userId, before.ordinal);
    listOrder(draft, changed.userId, field);
  }

  const order = field === changed.orderId ? keepingPlacing(changed, before, isFormat1Order(field, stored)) : changed;
  const packed = packOrder(order);
  const record = orderRecord(order, digestIn(stored), packed);
  records(draft).set(record, field);
  unpacked(draft).set(field, { field, record, order });
  return packed;
}
