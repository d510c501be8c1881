export function openBoxOffice(shop, stock) {
  return shop.createSale({
    id: 'create-gig',
    saleId: 'gig',
    stock,
    perUserLimit: 1,
    price: 4_500,
    payment: 'external',
  });
}

export async function checkOut(shop, cards, { orderId, userId, card, holdMs = 10 * 60_000 }) {
  const hold = await shop.placeOrder({ id: orderId, userId, lines: [{ saleId: 'gig', quantity: 1 }], holdMs });
  if (hold.status === 'rejected') return hold.reason;

  const authorised = await cards.authorise({ reference: orderId, card, amount: hold.total });
  if (!authorised) {
    await shop.cancelOrder({ id: `cancel:${orderId}`, orderId });
    return 'declined';
  }

  // If this throws, the order may be confirmed. Keep the authorisation, and call checkOut again.
  const confirmation = await shop.confirmOrder({ id: `confirm:${orderId}`, orderId });
  if (confirmation.status === 'accepted') return 'confirmed';
  await cards.release(orderId);
  return confirmation.reason;
}

/** Call in a loop. Save the cursor that it returns, and pass it to the next call. */
export async function captureConfirmed(shop, cards, cursor) {
  const page = await shop.events({ cursor, waitMs: 30_000 });
  for (const { type, order } of page.items) {
    if (type === 'order.confirmed' && order.lines[0].saleId === 'gig') await cards.capture(order.orderId);
  }
  return page.cursor;
}
