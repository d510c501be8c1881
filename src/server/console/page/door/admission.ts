import type { CommandInput } from '../../../../contract/commands.js';
import type { View } from '../../../../contract/reads.js';
import type { Result } from '../../../../contract/results.js';
import { sendCommand } from '../actions/action.js';
import { mayTakeEffect, newId } from '../actions/attempts.js';
import { type ApiError, Reader } from '../api.js';
import { inWords } from '../format.js';
import { bySale, type Units, unitsThatAre } from '../states.js';
import { type Ticket, ticketIn } from './tickets.js';

/* What happens on a scan. The page picks the units that a ticket stands for, and `fulfil-order` says whether they get in. */

const ANSWER_WITHIN_MS = 5_000;
const EVENTS_SEARCHED = 100;

type Fulfilment = CommandInput<'fulfil-order'>;

/** Whose tickets a door takes, and how many units a scan admits. */
export interface Door {
  shop: string;
  saleId?: string;
  quotaId?: string;
  isOneByOne: boolean;
}

export interface Verdict {
  tone: 'good' | 'warn' | 'bad' | 'info';
  word: string;
  why?: string;
  order?: View<'order'>;
  units?: Units[];
  /** When, and by which key, it was admitted before. */
  earlier?: { at: string; caller?: string };
  /** What takes an admission back. */
  undo?: Fulfilment;
}

const WHY: Partial<Record<string, string>> = {
  order_waiting: 'The order is on the waiting list.',
  order_held: 'The order is only held, and not confirmed.',
  order_cancelled: 'The order was cancelled.',
  order_expired: 'The order has expired.',
  order_refunded: 'The order was refunded.',
  sale_cancelled: 'The sale was cancelled.',
  not_owner: 'The order was given to someone else.',
  not_in_order: 'The order does not have this, or no longer does.',
};

const refused = (why: string, order?: View<'order'>): Verdict => ({ tone: 'bad', word: 'Do not admit', why, order });
const whyOf = ({ reason }: { reason: string }) => WHY[reason] ?? `${inWords(reason)}.`;

/** By what was scanned: the commands that had no answer. The same ticket again repeats its command. */
const unanswered = new Map<string, Fulfilment>();

async function linesFor(reader: Reader, { saleId, quotaId }: Door, ticket: Ticket, order: View<'order'>) {
  const named = order.lines.filter(
    (line) =>
      line.saleId === (saleId ?? line.saleId) &&
      line.saleId === (ticket.saleId ?? line.saleId) &&
      (ticket.seat === undefined || line.seats?.includes(ticket.seat)),
  );
  if (!quotaId) return named;
  const sales = await Promise.all(named.map((line) => reader.lookUp('sale', line.saleId)));
  return named.filter((_, i) => sales[i]?.quotaIds?.includes(quotaId));
}

/** If none is left, it asks for them all, and is told that they are in already. */
function unitsToAdmit({ isOneByOne }: Door, { seat }: Ticket, lines: View<'order'>['lines']): Units[] {
  if (seat !== undefined) return [{ saleId: lines[0]!.saleId, quantity: 1, seats: [seat] }];
  const left = unitsThatAre(false, lines);
  if (left.length === 0) return bySale(lines);
  return isOneByOne ? [{ saleId: left[0]!.saleId, quantity: 1, seats: left[0]!.seats?.slice(0, 1) }] : left;
}

async function lastAdmission(reader: Reader, { orderId, userId }: View<'order'>, { seat }: Ticket) {
  const { items } = await reader.list('events', { userId, newestFirst: true, limit: EVENTS_SEARCHED });
  return items.find(
    (event) =>
      event.type === 'order.fulfilled' &&
      event.order.orderId === orderId &&
      (seat === undefined || event.lines.some(({ seats }) => seats?.includes(seat))),
  );
}

async function sendOnce(shop: string, text: string, command: Fulfilment): Promise<Result> {
  const key = JSON.stringify([shop, text]);
  const sent = unanswered.get(key) ?? command;
  try {
    const result = await sendCommand(shop, sent, ANSWER_WITHIN_MS);
    unanswered.delete(key);
    return result;
  } catch (error) {
    if (mayTakeEffect(error as ApiError)) unanswered.set(key, sent);
    throw error;
  }
}

async function judge(door: Door, text: string): Promise<Verdict> {
  const ticket = ticketIn(text);
  const { orderId, userId } = ticket;
  const reader = new Reader(door.shop, AbortSignal.timeout(2 * ANSWER_WITHIN_MS));
  const order = await reader.lookUp('order', orderId).catch((error: ApiError) => {
    if (error.code !== 'invalid') throw error;
  });
  if (!order) return refused('This shop has no such order.');
  const lines = await linesFor(reader, door, ticket, order);
  if (lines.length === 0)
    return refused(
      (ticket.seat ?? ticket.saleId)
        ? 'The order does not have this, or not for this door.'
        : 'The order is not for this door.',
      order,
    );

  const units = unitsToAdmit(door, ticket, lines);
  const command = { type: 'fulfil-order', id: newId(), orderId, userId, lines: units } as const;
  const result = await sendOnce(door.shop, text, command);
  if (result.status === 'accepted') {
    const admitted = (result as Result & { lines: Units[] }).lines;
    const undo = { type: 'fulfil-order', id: newId(), orderId, lines: admitted, undo: true } as const;
    return { tone: 'good', word: 'Admit', order, units: admitted, undo };
  }
  if (result.reason !== 'already_fulfilled') return refused(whyOf(result), order);
  const earlier = await lastAdmission(reader, order, ticket).catch(() => undefined);
  return { tone: 'warn', word: 'Already admitted', order, units, earlier };
}

export const admit = (door: Door, text: string) =>
  judge(door, text).catch(({ message }: Error): Verdict => ({
    tone: 'info',
    word: 'Scan it again',
    why: `${message.replace(/\.$/, '')}. The ticket does not count twice.`,
  }));

/** Gives what becomes of a verdict. One whose undoing had no answer can be undone again, which acts once. */
export async function takeBack(shop: string, verdict: Verdict): Promise<Verdict> {
  try {
    const result = await sendCommand(shop, verdict.undo!, ANSWER_WITHIN_MS);
    if (result.status === 'rejected' && result.reason !== 'not_fulfilled')
      return { ...verdict, tone: 'bad', word: 'Not undone', why: whyOf(result), undo: undefined };
    return { ...verdict, tone: 'info', word: 'Undone', why: 'The ticket can be scanned again.', undo: undefined };
  } catch (error) {
    return { ...verdict, why: `It may not be undone yet. ${(error as Error).message}.` };
  }
}
