import { Inject, Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { ShopClient } from '../../client/shop-client.js';
import { type Lists, lists, type LookUps, type QueryInput } from '../../contract/reads.js';
import { type Shop, Shops } from '../core/shops.js';
import { Drain } from '../http/drain.js';
import { unknownShop } from '../http/shop-access.js';

type Read = (...given: unknown[]) => Promise<unknown>;

const LARGE_READS_AT_ONCE = 16;

/** Lets a few large reads of a shop run at once, so that a crowd's pages are never all in memory together. */
class Turns {
  private running = 0;
  private readonly waiting = new Set<() => void>();

  /** Reads nothing for a caller that has gone by its turn. */
  async take<T>(reply: FastifyReply, read: () => Promise<T>): Promise<T | undefined> {
    if (this.running < LARGE_READS_AT_ONCE) this.running++;
    else await new Promise<void>((resolve) => this.waiting.add(resolve));
    try {
      return reply.raw.destroyed ? undefined : await read();
    } finally {
      const [next] = this.waiting;
      if (next && this.waiting.delete(next)) next();
      else this.running--;
    }
  }
}

/** Resolves on an event after `cursor`, or when the time is up, the caller is gone or revoked, or a shutdown begins. */
async function awaitEvent(client: ShopClient, query: QueryInput<'events'>, reply: FastifyReply, drain: Drain) {
  const { caller } = reply.request;
  if (reply.raw.destroyed || drain.closing || caller.revoked) return;
  const wait = new AbortController();
  const end = () => wait.abort();
  const interruptions = [drain.onClosing, caller.onRevoked];
  for (const listeners of interruptions) listeners.add(end);
  reply.raw.once('close', end);
  try {
    await client.events({ ...query, limit: 1, signal: wait.signal });
  } finally {
    for (const listeners of interruptions) listeners.delete(end);
  }
}

/** Reads through a shop's client, which checks what was asked. Reads that may be large take turns. */
@Injectable()
export class ReadsService {
  private readonly turns: ReadonlyMap<string, Turns>;

  constructor(
    @Inject(Shops) shops: Shops,
    @Inject(Drain) private readonly drain: Drain,
  ) {
    this.turns = shops.each(() => new Turns());
  }

  lookUp(shop: Shop, name: keyof LookUps, id: string, options: { lists?: unknown }, reply: FastifyReply) {
    const read = () => (shop.client[name] as Read)(id, options);
    return name === 'user' && options.lists !== false ? this.inTurn(shop, reply, read) : read();
  }

  list(shop: Shop, name: keyof Lists, query: object, reply: FastifyReply): Promise<unknown> {
    if (name === 'events') return this.events(shop, query, reply);
    const given = name === 'rows' ? [(query as { table?: unknown }).table, query] : [query];
    return this.inTurn(shop, reply, () => (shop.client[name] as Read)(...given));
  }

  /** A long poll holds no turn while it waits. */
  private async events(shop: Shop, query: QueryInput<'events'>, reply: FastifyReply) {
    const { client } = shop;
    const { waitMs } = lists.events.query.safeParse(query).data ?? {};
    const page = await this.inTurn(shop, reply, () => client.events(waitMs ? { ...query, waitMs: 0 } : query));
    if (!waitMs || page?.items.length !== 0) return page;
    const { cursor } = page;
    await awaitEvent(client, { cursor, waitMs, userId: query.userId }, reply, this.drain);
    return this.inTurn(shop, reply, () => client.events({ ...query, cursor, waitMs: 0 }));
  }

  private inTurn<T>({ name }: Shop, reply: FastifyReply, read: () => Promise<T>) {
    const turns = this.turns.get(name);
    // The shop was removed while a long poll waited.
    if (!turns) throw unknownShop(name);
    return turns.take(reply, read);
  }
}
