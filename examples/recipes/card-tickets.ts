import type { ShopClient } from 'stockade/client';

/** Your payment provider. Each call must be idempotent. */
interface Cards {
  /** Gives the charge's id, or nothing if the card is declined. */
  authorise(charge: { reference: string; card: string; amount: number }): Promise<string | undefined>;
  capture(chargeId: string): Promise<void>;
  /** Does nothing if the reference was never authorised. */
  release(reference: string): Promise<void>;
}

type Cart = { orderId: string; userId: string; card: string; shownTotal: number; holdMs?: number };

export function openBoxOffice(shop: ShopClient, stock: number) {
  return shop.createSale({
    id: 'create-gig',
    saleId: 'gig',
    stock,
    perUserLimit: 1,
    price: 4_500,
    payment: 'external',
  });
}

export async function checkOut(shop: ShopClient, cards: Cards, cart: Cart) {
  const { orderId, userId, card, shownTotal, holdMs = 10 * 60_000 } = cart;
  const lines = [{ saleId: 'gig', quantity: 1 }];
  const hold = await shop.placeOrder({ id: orderId, userId, lines, maxTotal: shownTotal, holdMs });
  if (hold.status === 'rejected') return hold.reason;

  // A repeated call is given the first result, so only the order itself says what has become of it.
  const stateNow = async () => (await shop.order(orderId))?.state ?? 'pruned';
  if (['held', 'expired'].includes(await stateNow()) && !(await shop.result(`confirm:${orderId}`))) {
    const chargeId = await cards.authorise({ reference: orderId, card, amount: hold.total });
    if (!chargeId) {
      await shop.cancelOrder({ id: `cancel:${orderId}`, orderId });
      return 'declined';
    }
    // If this throws, the order may be confirmed. Keep the authorisation, and call checkOut again.
    const payment = { ref: chargeId, amount: hold.total };
    await shop.confirmOrder({ id: `confirm:${orderId}`, orderId, revive: true, payment });
  }

  const state = await stateNow();
  const refused = (await shop.result(`confirm:${orderId}`))?.status === 'rejected';
  if (refused || state === 'cancelled') await cards.release(orderId);
  return state === 'confirmed' ? state : `order_${state}`;
}

/** Call in a loop. Save the cursor that it returns, and pass it to the next call. */
export async function captureConfirmed(shop: ShopClient, cards: Cards, cursor?: string) {
  const page = await shop.events({ cursor, waitMs: 30_000 });
  for (const event of page.items) {
    if (event.type !== 'order.confirmed') continue;
    const { lines, payment } = event.order;
    if (lines[0].saleId === 'gig' && payment) await cards.capture(payment.ref);
  }
  return page.cursor;
}
