import { campaignScope, type Line, type Order, type Sale, saleScope, type State } from './state.js';
import { moveFunds } from './wallets.js';

/** Announces everything that taking or releasing these lines reads. */
export function peekLines(state: State, userId: string, lines: readonly { saleId: string }[]): void {
  state.shoppers.peek(userId);
  for (const { saleId } of lines) {
    const sale = state.sales.peek(saleId);
    if (!sale) continue;
    state.shoppers.peek(userId, saleScope(saleId));
    if (sale.payment === 'wallet') state.funds.peek(userId);
    if (sale.campaignId !== undefined) {
      state.campaigns.peek(sale.campaignId);
      state.shoppers.peek(userId, campaignScope(sale.campaignId));
    }
  }
}

export function peekOrder(state: State, orderId: string): void {
  const order = state.orders.peek(orderId);
  if (order) peekLines(state, order.userId, order.lines);
}

/** Counts units against the user's limits, or with a negative number gives them back. */
export function useAllowance(state: State, userId: string, saleId: string, sale: Sale, units: number): void {
  state.shoppers.use(userId, saleScope(saleId), units);
  if (sale.campaignId !== undefined) state.shoppers.use(userId, campaignScope(sale.campaignId), units);
}

/** The codes that selling these lines would issue. A sale's `sold` is the position of its next code. */
export function nextCodes(state: State, lines: readonly Line[]): string[] | undefined {
  let codes: string[] | undefined;
  for (const { saleId, quantity } of lines) {
    const sale = state.sales.require(saleId);
    if (sale.kind === 'codes') (codes ??= []).push(...state.codes.read(saleId, sale.sold, quantity));
  }
  return codes;
}

export function sell(state: State, sale: Sale, { saleId, quantity, price }: Line): void {
  if (sale.kind === 'codes') state.codes.discard(saleId, sale.sold, quantity);
  sale.sold += quantity;
  sale.revenue += quantity * price;
}

export function repayWallet(state: State, order: Order) {
  return order.walletTotal > 0 ? moveFunds(state, order.userId, order.walletTotal) : undefined;
}

/** Ends a hold without a sale. */
export function release(state: State, held: Order, as: 'cancelled' | 'expired'): Order {
  for (const { saleId, quantity } of held.lines) {
    const sale = state.sales.edit(saleId);
    sale.held -= quantity;
    useAllowance(state, held.userId, saleId, sale, -quantity);
  }
  const order = { ...held, state: as, updatedAtMs: state.nowMs };
  state.orders.save(order, `order.${as}`, repayWallet(state, held));
  return order;
}
