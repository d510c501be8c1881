import type { AcceptedFacts } from '../../contract/commands.js';
import type { OrderState, OrderView } from '../../contract/subjects/orders.js';
import type { Metadata } from '../../contract/values.js';

export interface Line {
  readonly saleId: string;
  readonly quantity: number;
  readonly price: number;
  /** One for each unit, if the sale has seats and the order has been served. */
  readonly seats?: readonly string[] | undefined;
}

export type RefundedLine = NonNullable<OrderView['refundedLines']>[number];

/** What most orders lack. It is stored by name, and every version keeps all of it. Views leave out what begins with `_`. */
export interface More extends Pick<
  OrderView,
  'currency' | 'promotionId' | 'payerId' | 'fromOrderId' | 'refunded' | 'refundedLines' | 'reason'
> {
  /** The key of the voucher of which it is a use. */
  _voucher?: string;
  /** If it ever waited: its place in the order of waiting, and whether it was then served. */
  _place?: number;
  _served?: true;
  [later: string]: unknown;
}

export interface Order {
  readonly orderId: string;
  readonly userId: string;
  readonly state: OrderState;
  readonly lines: readonly Line[];
  readonly total: number;
  readonly walletTotal: number;
  /** The order's place among its user's orders, from 0. */
  readonly ordinal: number;
  readonly createdAtMs: number;
  readonly updatedAtMs: number;
  /** As first asked for; 0 for an order that was confirmed at once. */
  readonly holdMs: number;
  readonly expiresAtMs: number;
  /** Whether its refund asked for that. Codes stay sold either way. */
  readonly restocked: boolean;
  readonly codes: readonly string[] | undefined;
  readonly metadata: Metadata | undefined;
  /** Set by `updateOrder`, once the rest of the order no longer tells it. */
  readonly placing?: Placing | undefined;
  readonly more?: Readonly<More> | undefined;
}

/** An order's first result. A replay of one from format 1 also compares how it was asked for. */
export interface Placing extends Partial<Pick<Order, 'userId' | 'holdMs' | 'metadata'>> {
  readonly result: AcceptedFacts<'place-order'>;
}

export const totalOf = (lines: readonly Line[]) =>
  lines.reduce((sum, { quantity, price }) => sum + quantity * price, 0);

/** Who placed it: their wallet paid, and its voucher counts against them. */
export const payerOf = ({ userId, more }: Order) => more?.payerId ?? userId;
