import type { OrderView, ShopClient, ShopEvent } from 'stockade/client';

/** Your payment provider. Each call must be idempotent. */
interface Cards {
  release(chargeId: string): Promise<void>;
  refund(refund: { reference: string; chargeId: string; amount: number }): Promise<void>;
}

interface Mail {
  askToPay(order: OrderView): Promise<void>;
  tellStaff(about: ShopEvent): Promise<void>;
}

type Plan = { rows: Record<string, string[]>; vouchers: string[]; generalStartsAt: string };
type Cart = { orderId: string; userId: string };
type Party = { clickId: string; orderId: string; saleId: string; quantity: number; shownTotal: number };
type Notice = { orderId: string; chargeId: string; amount: number };
type Ticket = { orderId: string; saleId: string; seat: string };
type Gift = Ticket & { clickId: string; fromId: string; toId: string };

const SALES = ['presale', 'general'];
const MINUTE = 60_000;

export async function announce(shop: ShopClient, { rows, vouchers, generalStartsAt }: Plan) {
  const hall = await shop.createQuota({ id: 'hall', quotaId: 'hall', kind: 'seats' });
  if (hall.status === 'rejected') return hall;
  for (const [row, seats] of Object.entries(rows)) {
    const added = await shop.addSeats({ id: `row:${row}`, quotaId: 'hall', row, seats });
    if (added.status === 'rejected') return added;
  }

  const tier = { quotaIds: ['hall'], campaignId: 'tour', price: 5_000 };
  return shop.transaction({
    id: 'announce',
    commands: [
      { type: 'create-campaign', campaignId: 'tour', perUserLimit: 4 },
      {
        type: 'create-sale',
        saleId: 'presale',
        ...tier,
        payment: 'external',
        needsVoucher: true,
        endsAt: generalStartsAt,
      },
      { type: 'create-sale', saleId: 'general', ...tier, payment: 'external', startsAt: generalStartsAt },
      { type: 'create-promotion', promotionId: 'fan-club', saleIds: ['presale'], percentOff: 10, usesPerCode: 1 },
      { type: 'add-vouchers', promotionId: 'fan-club', codes: vouchers },
    ],
  });
}

export function holdInPresale(
  shop: ShopClient,
  { orderId, userId, seats, voucher }: Cart & { seats: string[]; voucher: string },
) {
  const lines = [{ saleId: 'presale', quantity: seats.length, seats }];
  return shop.placeOrder({ id: orderId, userId, lines, voucher, holdMs: 10 * MINUTE });
}

export function holdOrWait(shop: ShopClient, { orderId, userId, quantity }: Cart & { quantity: number }) {
  const lines = [{ saleId: 'general', quantity, together: true }];
  return shop.placeOrder({ id: orderId, userId, lines, wait: true, holdMs: 30 * MINUTE });
}

export function changeParty(shop: ShopClient, { clickId, orderId, saleId, quantity, shownTotal }: Party) {
  const lines = [{ saleId, quantity, together: true }];
  return shop.amendOrder({ id: clickId, orderId, lines, maxTotal: shownTotal });
}

/** Call for each notice of a charge, repeats included. */
export async function settle(shop: ShopClient, cards: Cards, { orderId, chargeId, amount }: Notice) {
  const payment = { ref: chargeId, amount };
  const result = await shop.confirmOrder({ id: `confirm:${chargeId}`, orderId, revive: true, payment });
  // These two say only that the charge was seen before, and it may well have paid for an order.
  if (result.status === 'rejected' && !['id_pruned', 'id_conflict'].includes(result.reason)) {
    await cards.release(chargeId);
  }
  return result;
}

export function giveSeat(shop: ShopClient, { clickId, orderId, saleId, seat, fromId, toId }: Gift) {
  const lines = [{ saleId, quantity: 1, seats: [seat] }];
  return shop.transferOrder({ id: clickId, orderId, fromId, toId, lines });
}

export function returnSeat(shop: ShopClient, { clickId, orderId, saleId, seat }: Ticket & { clickId: string }) {
  return shop.refundOrder({ id: clickId, orderId, restock: true, lines: [{ saleId, quantity: 1, seats: [seat] }] });
}

/** The second argument is what the ticket says. Each scan has a new `scanId`, which only its own retries repeat. */
export async function admit(shop: ShopClient, { orderId, userId, saleId, seat }: Ticket & Cart, scanId: string) {
  const lines = [{ saleId, quantity: 1, seats: [seat] }];
  const result = await shop.fulfilOrder({ id: scanId, orderId, userId, lines });
  return result.status === 'accepted' ? 'admitted' : result.reason;
}

export function cancelConcert(shop: ShopClient) {
  return shop.transaction({ id: 'cancel', commands: SALES.map((saleId) => ({ type: 'cancel-sale', saleId })) });
}

/** Call in a loop. Save the cursor that it returns, and pass it to the next call. */
export async function follow(shop: ShopClient, { cards, mail }: { cards: Cards; mail: Mail }, cursor?: string) {
  const page = await shop.events({ cursor, waitMs: 30_000 });
  for (const event of page.items) {
    if (event.type === 'sale.cancelled' && event.unrefunded && SALES.includes(event.saleId))
      await mail.tellStaff(event);
    if (!('order' in event) || !SALES.includes(event.order.lines[0].saleId)) continue;
    if (event.type === 'order.held') await mail.askToPay(event.order);
    if ('refunded' in event && event.refunded) {
      const { payment } = event;
      if (payment) await cards.refund({ reference: event.cursor, chargeId: payment.ref, amount: payment.amount });
      else await mail.tellStaff(event);
    }
  }
  return page.cursor;
}
