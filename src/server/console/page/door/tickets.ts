/** What a ticket says. Only the order is needed: the rest narrows what it admits, and to whom it must belong. */
export interface Ticket {
  orderId: string;
  userId?: string;
  saleId?: string;
  seat?: string;
}

function fieldsIn(text: string): Record<string, unknown> {
  if (!text.startsWith('{')) return Object.fromEntries(new URLSearchParams(text.slice(text.indexOf('?') + 1)));
  try {
    return JSON.parse(text) as Record<string, unknown>;
  } catch {
    return {};
  }
}

/** Takes JSON or a URL's query with those fields. Anything else is an order's id. */
export function ticketIn(text: string): Ticket {
  const fields = fieldsIn(text);
  const [orderId, userId, saleId, seat] = ['orderId', 'userId', 'saleId', 'seat'].map((name) => {
    const value = fields[name];
    return (typeof value === 'string' && value) || typeof value === 'number' ? String(value) : undefined;
  });
  return orderId ? { orderId, userId, saleId, seat } : { orderId: text };
}
