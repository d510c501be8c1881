import { Webhook } from 'standardwebhooks';
import type { ShopEvent } from 'stockade/client';

type Request = { secret: string; rawBody: string; headers: Record<string, string> };

/** Throws if the signature is wrong. `shipOnce` must do nothing for an order that it has shipped before. */
export async function receive({ secret, rawBody, headers }: Request, shipOnce: (orderId: string) => Promise<void>) {
  const { data } = new Webhook(secret).verify(rawBody, headers) as { data: ShopEvent };
  if (data.type === 'order.confirmed') await shipOnce(data.order.orderId);
}
