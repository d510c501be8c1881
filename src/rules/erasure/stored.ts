import { isDeepStrictEqual } from 'node:util';
import type { ShopEvent } from '../../contract/events.js';
import { numberOf } from '../../store/cursors.js';
import type { Draft } from '../../store/draft.js';
import { firstNumberIn, journal } from '../../store/journal.js';
import type { TableLayout } from '../../store/layout.js';
import type { Step } from '../../store/step.js';
import type { Table } from '../../store/table.js';
import {
  commandIdOf,
  encodeEvent,
  eventIn,
  type EventLine,
  type OrderVersion,
  resolveEvent,
  type StoredEvent,
  wholeVersionOf,
} from '../../tables/events.js';
import { metadataOf, type Order, orders, prunedOrders } from '../../tables/orders.js';
import { type Timer, timers } from '../../tables/plugins.js';
import type { StoredRejection } from '../../tables/rejections.js';
import { erasedDigests, type StoredResult, viewResult } from '../../tables/results.js';
import { sales } from '../../tables/sales.js';
import { users } from '../../tables/users.js';
import { emit } from '../emit.js';
import { eraseCommand, noteIfAbout } from './commands.js';
import { type Erasure, withoutEntries } from './erasure.js';
import type { Personal } from './personal.js';

/* What an erasure does to rows and to lines of the journal. Each step says whether it changed anything. */

/** The same object if it loses nothing. */
export function eraseOrder(erasure: Erasure, order: Order, at?: number): Order {
  const { orderId } = order;
  const laterMetadata = erasure.kept({ orderId, metadata: order.laterMetadata }, at);
  // What a lost entry had replaced must not come back into view.
  const isReplaced = ([name]: [string, string]) =>
    Object.hasOwn(order.laterMetadata ?? {}, name) && !Object.hasOwn(laterMetadata ?? {}, name);
  const metadata = withoutEntries(erasure.kept({ orderId, metadata: order.metadata }, at), isReplaced);
  if (metadata === order.metadata) return laterMetadata === order.laterMetadata ? order : { ...order, laterMetadata };
  return { ...order, metadata, laterMetadata, erased: true };
}

export function eraseEvent(erasure: Erasure, { cursor, line }: StoredEvent): EventLine {
  const at = numberOf(cursor);
  const isAbout = erasure.commands.has(commandIdOf(line));
  const own = line.metadata === true ? undefined : line.metadata;
  function erased(version: OrderVersion): OrderVersion {
    if (version.whole) return { ...version, whole: eraseOrder(erasure, version.whole, at) };
    const later = version.laterMetadata === true ? own : version.laterMetadata;
    const laterMetadata = erasure.kept({ orderId: version.orderId, metadata: later }, at);
    return laterMetadata === later && !isAbout ? version : { ...version, laterMetadata };
  }
  const order = line.order && erased(line.order);
  // Metadata that is only a reference to the order's is erased along with that.
  const isEmptied = line.metadata === true && !(order?.whole && metadataOf(order.whole));
  return {
    ...line,
    order,
    remainder: line.remainder && erased(line.remainder),
    metadata: isAbout && !isEmptied ? undefined : line.metadata,
    facts: line.facts && erasure.eraseFacts(line.facts, line.type, commandIdOf(line), at),
  };
}

/** Copies some orders into an event, so that it reads as it did whatever then happens to their rows. */
export function detachEvent(draft: Draft, event: StoredEvent, orderIds: Set<string>): EventLine {
  const { line } = event;
  const rowOf = (orderId: string) => orders(draft).get(orderId) ?? prunedOrders(draft).require(orderId);
  const then = resolveEvent(event, rowOf);
  const whole = (part: 'order' | 'remainder') =>
    then[part] && orderIds.has(then[part].orderId) ? wholeVersionOf(then[part]) : line[part];
  return { ...line, order: whole('order'), remainder: whole('remainder') };
}

/** Edits some events of a page of the journal. Its outcome is the numbers of those that changed. */
export const editEvents = (
  last: string,
  numbers: number[],
  edit: (event: StoredEvent, draft: Draft) => EventLine,
): Step<number[]> => ({
  kind: journal.name,
  prefetch: (draft) => journal(draft).prefetch(last),
  decide(draft) {
    const page = journal(draft).get(last);
    if (!page) return [];
    const [first, lines] = [firstNumberIn(page), [...page.lines]];
    const changed = numbers.filter((number) => {
      const text = draft.runOn(() => encodeEvent(edit(eventIn(page, number - first), draft))) ?? '';
      return lines.splice(number - first, 1, text)[0] !== text;
    });
    if (changed.length > 0) journal(draft).update(page, { lines });
    return changed;
  },
});

/** `erased` gives the row back if it loses nothing. */
export const editRow = <Row extends object>(
  table: TableLayout<Row>,
  key: string,
  erased: (row: Row) => Row,
): Step<boolean> => ({
  prefetch: (draft) => draft.prefetch(table, key),
  decide(draft) {
    const row = draft.rowsOf(table).get(key);
    const after = row && erased(row);
    if (after !== row) draft.rowsOf(table).set(table.copy(after!));
    return after !== row;
  },
});

export const eraseFromOrder = (erasure: Erasure, table: TableLayout<Order>, orderId: string) =>
  editRow(table, orderId, (order) => eraseOrder(erasure, order));

export const eraseFromSale = (erasure: Erasure, saleId: string) =>
  editRow(sales, saleId, (sale) => {
    const metadata = erasure.kept(sale);
    return metadata === sale.metadata ? sale : { ...sale, metadata };
  });

/** Empties the fields that a table declares as personal. */
export const emptyPersonal = (table: Table, key: string) =>
  editRow(table, key, (row) => {
    const filled = Object.entries(row).filter(
      ([name, value]) => value && table.personal!.fields.includes(name as never),
    );
    const emptied = filled.map(([name, value]) => [name, typeof value === 'string' ? '' : undefined] as const);
    return filled.length > 0 ? { ...row, ...Object.fromEntries(emptied) } : row;
  });

/** A result or a rejection. It is the same object if it loses nothing. */
export function eraseRecorded<Row extends StoredResult | StoredRejection>(erasure: Erasure, row: Row): Row {
  if (!erasure.personal.mayBeIn(row.facts)) return row;
  if (row.userIds?.some((userId) => erasure.users.has(userId))) erasure.asked.add(row.id);
  const erased = erasure.eraseResult({ ...viewResult(row) });
  const facts = Object.fromEntries(Object.entries(erased).filter(([name]) => Object.hasOwn(row.facts, name)));
  return isDeepStrictEqual(facts, row.facts) ? row : { ...row, facts };
}

/** The same for a timer, which is also the users' if its key is one of them. Why it failed may quote what it loses. */
export function eraseTimer(erasure: Erasure, timer: Timer): Timer {
  const { key, command, event, failed } = timer;
  if (command && erasure.users.has(key)) erasure.asked.add(String(command.id));
  const erased = {
    ...timer,
    command: command && noteIfAbout(erasure, command) ? eraseCommand(erasure, command) : command,
    event: event && { ...erasure.eraseShown(event as unknown as ShopEvent) },
  };
  if (timers.encode(erased) === timers.encode(timer)) return timer;
  return { ...erased, failed: failed && { ...failed, message: '(erased)' } };
}

/** For a command that is about to be changed in its job, so that the original is still a replay. */
export const noteDigests = (id: string, more: string[]): Step<boolean> => ({
  prefetch: (draft) => erasedDigests(draft).prefetch(id),
  decide(draft) {
    const earlier = erasedDigests(draft).get(id)?.digests ?? [];
    erasedDigests(draft).set({ id, digests: [...new Set([...earlier, ...more])] });
    return true;
  },
});

/** Journals the erasure, for followers. Its outcome is whether the shop knew the user. */
export const announceErasure = (runId: string, userId: string, { plugins }: Personal): Step<boolean> => ({
  prefetch: (draft) => users(draft).prefetch(userId),
  decide(draft) {
    const isKnown = users(draft).get(userId) !== undefined;
    draft.act({ id: runId });
    emit(draft, 'user.erased', { userId, plugins: plugins.length > 0 ? [...plugins] : undefined });
    return isKnown;
  },
});
