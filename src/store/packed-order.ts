import type { OrderState } from '../contract/views.js';
import type { Line, Order } from '../rules/state.js';
import { letters, wholeNumber } from './codecs.js';

const states = letters<OrderState | 'restocked'>({
  held: 'h',
  confirmed: 'c',
  cancelled: 'x',
  expired: 'e',
  refunded: 'r',
  restocked: 'R',
});

type Extras = Partial<Pick<Order, 'codes' | 'metadata'>>;

/** An order as tab-separated fields. Its id is left out, since whatever holds the text already has it. */
export function packOrder(order: Order): string {
  const { userId, ordinal, createdAtMs, holdMs, walletTotal, codes, metadata } = order;
  const state = states.of[order.restocked ? 'restocked' : order.state];
  const extras = codes || metadata ? JSON.stringify({ codes, metadata } satisfies Extras) : '';
  const lines = order.lines.map(({ saleId, quantity, price }) => `${saleId}\t${quantity}\t${price}`).join('\t');
  const updatedMs = order.updatedAtMs - createdAtMs;
  const expiresMs = order.expiresAtMs - createdAtMs;
  return [state, userId, ordinal, createdAtMs, updatedMs, holdMs, expiresMs, walletTotal, extras, lines].join('\t');
}

export function unpackOrder(orderId: string, text: string): Order {
  const parts = text.split('\t');
  const state = states.nameOf(parts[0]);
  const createdAtMs = wholeNumber(parts[3]);
  const extras = parts[8] ? (JSON.parse(parts[8]) as Extras) : undefined;
  const lines: Line[] = [];
  let total = 0;
  for (let i = 9; i < parts.length; i += 3) {
    const line = { saleId: parts[i]!, quantity: wholeNumber(parts[i + 1]), price: wholeNumber(parts[i + 2]) };
    lines.push(line);
    total += line.quantity * line.price;
  }
  return {
    orderId,
    userId: parts[1]!,
    state: state === 'restocked' ? 'refunded' : state,
    lines,
    total,
    walletTotal: wholeNumber(parts[7]),
    ordinal: wholeNumber(parts[2]),
    createdAtMs,
    // Not necessarily positive: a new primary's clock may be behind the old one's.
    updatedAtMs: createdAtMs + Number(parts[4]),
    holdMs: wholeNumber(parts[5]),
    expiresAtMs: createdAtMs + Number(parts[6]),
    restocked: state === 'restocked',
    codes: extras?.codes,
    metadata: extras?.metadata,
  };
}
