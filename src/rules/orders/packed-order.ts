import { isObject } from '../../contract/parse.js';
import type { OrderState } from '../../contract/subjects/orders.js';
import { objectIn, storedTime, wholeNumber } from '../../store/codecs.js';
import { RESTOCKED, stateLetters } from '../../store/letters.js';
import { type Line, type Order, totalOf } from './order.js';

interface Extras extends Partial<Pick<Order, 'codes' | 'metadata' | 'placing' | 'total'>> {
  /** Those of each line. */
  _seats?: (readonly string[] | null)[] | undefined;
}

const withExtra = (json: string, name: keyof Extras, value: unknown) =>
  `${json && `${json},`}"${name}":${JSON.stringify(value)}`;

/** Whatever has no place of its own, as JSON. */
function packExtras({ codes, metadata, placing, more, total, lines }: Order): string {
  // One object of them all, spread and mostly undefined, would take longer than the rest of an order's rule.
  let json = more ? JSON.stringify(more).slice(1, -1) : '';
  if (codes) json = withExtra(json, 'codes', codes);
  if (metadata) json = withExtra(json, 'metadata', metadata);
  if (placing) json = withExtra(json, 'placing', placing);
  if (total !== totalOf(lines)) json = withExtra(json, 'total', total);
  if (lines.some(({ seats }) => seats))
    json = withExtra(
      json,
      '_seats',
      lines.map(({ seats }) => seats),
    );
  return json && `{${json}}`;
}

function unpackExtras(stored: string): Extras & Pick<Order, 'more'> {
  const { codes, metadata, placing, total, _seats, ...more }: Extras & { refundedLines?: [] } = objectIn(stored);
  const sound =
    [codes, _seats, more.refundedLines].every((list) => list === undefined || Array.isArray(list)) &&
    (_seats ?? []).every((seats) => seats === null || Array.isArray(seats)) &&
    (placing === undefined || isObject(placing?.result)) &&
    (total === undefined || Number.isSafeInteger(total));
  if (!sound) throw new Error("A stored order's codes, seats, refunds, first result or total are damaged");
  return { codes, metadata, placing, total, _seats, more: Object.keys(more).length > 0 ? more : undefined };
}

function stateIn(stored = ''): OrderState {
  const state = stored === RESTOCKED ? 'refunded' : (stateLetters.nameOf(stored) ?? stored);
  if (!/^[a-z][\w-]+$/.test(state)) throw new Error('A stored order has no state');
  return state as OrderState;
}

/** An order as tab-separated fields. Its id is left out, since whatever holds the text already has it. */
export function packOrder(order: Order): string {
  const { userId, ordinal, createdAtMs, holdMs, walletTotal } = order;
  const state =
    order.restocked && order.state === 'refunded' ? RESTOCKED : (stateLetters.of(order.state) ?? order.state);
  const extras = packExtras(order);
  let lines = '';
  for (const { saleId, quantity, price } of order.lines) lines += `${lines && '\t'}${saleId}\t${quantity}\t${price}`;
  const updatedMs = order.updatedAtMs - createdAtMs;
  const expiresMs = order.expiresAtMs - createdAtMs;
  // Joined, since a concatenation would keep each of its pieces alive until the commit.
  return [state, userId, ordinal, createdAtMs, updatedMs, holdMs, expiresMs, walletTotal, extras, lines].join('\t');
}

export function unpackOrder(orderId: string, text: string): Order {
  const parts = text.split('\t');
  const createdAtMs = storedTime(wholeNumber(parts[3]));
  const holdMs = wholeNumber(parts[5]);
  storedTime(createdAtMs + holdMs);
  const extras = parts[8] ? unpackExtras(parts[8]) : undefined;
  const lines: Line[] = [];
  for (let i = 9; i < parts.length; i += 3) {
    const seats = extras?._seats?.[lines.length] ?? undefined;
    lines.push({ saleId: parts[i]!, quantity: wholeNumber(parts[i + 1]), price: wholeNumber(parts[i + 2]), seats });
  }
  return {
    orderId,
    userId: parts[1]!,
    state: stateIn(parts[0]),
    lines,
    total: extras?.total ?? totalOf(lines),
    walletTotal: wholeNumber(parts[7]),
    ordinal: wholeNumber(parts[2]),
    createdAtMs,
    // Not necessarily positive: a new primary's clock may be behind the old one's.
    updatedAtMs: storedTime(createdAtMs + Number(parts[4])),
    holdMs,
    expiresAtMs: storedTime(createdAtMs + Number(parts[6])),
    restocked: parts[0] === RESTOCKED,
    codes: extras?.codes,
    metadata: extras?.metadata,
    placing: extras?.placing,
    more: extras?.more,
  };
}
