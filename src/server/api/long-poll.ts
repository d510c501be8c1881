import type { FastifyReply } from 'fastify';
import type { ShopClient } from '../../client/shop-client.js';
import type { QueryInput } from '../../contract/reads.js';
import type { Drain } from '../http/drain.js';

/** A wait cannot be called off, so it is made in parts. One part is the most that outlives its caller. */
const PART_MS = 2_000;

/** Resolves on an event after `cursor`, or when the time is up, the caller is gone or revoked, or a shutdown begins. */
export function awaitEvent(
  client: ShopClient,
  { waitMs, ...query }: QueryInput<'events'> & { waitMs: number },
  reply: FastifyReply,
  drain: Drain,
): Promise<void> {
  const { caller } = reply.request;
  const deadline = performance.now() + waitMs;
  async function wait(): Promise<void> {
    while (!reply.raw.destroyed && !drain.closing && !caller.revoked) {
      const left = Math.ceil(deadline - performance.now());
      if (left <= 0) return;
      const { items } = await client.events({ ...query, limit: 1, waitMs: Math.min(left, PART_MS) });
      if (items.length > 0) return;
    }
  }

  return new Promise((resolve, reject) => {
    const interruptions = [drain.onClosing, caller.onRevoked];
    for (const listeners of interruptions) listeners.add(resolve);
    void wait()
      .then(resolve, reject)
      .finally(() => interruptions.forEach((listeners) => listeners.delete(resolve)));
  });
}
