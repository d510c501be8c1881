import type { FastifyInstance } from 'fastify';
import type { ShopClient } from '../../client/shop-client.js';
import type { EventPage } from '../../contract/events.js';
import { queries, type QueryInput } from '../../contract/views.js';
import type { Drain } from '../drain.js';
import type { Gate } from '../gate.js';
import { Problem } from '../problem.js';
import { shopIn } from './shops.js';

type QueryString = Record<string, string | string[]>;

interface ReadRoute {
  Params: { shop: string; id: string };
  Querystring: QueryString;
}

/** The client's reads of one thing, by the path under which each is found. */
export const lookUps = { results: 'result', users: 'user', sales: 'sale', orders: 'order' } as const;

/** A query string has only text. What is not a plain number stays text, for the read's own check to refuse. */
function withNumbers(query: QueryString): never {
  const typed = Object.entries(query).map(([name, value]) => {
    const numeric = (name === 'limit' || name === 'waitMs') && /^\d+$/.test(String(value));
    return [name, numeric ? Number(value) : value];
  });
  return Object.fromEntries(typed) as never;
}

/** A long poll that a shutdown ends early, with the page as it then stands. */
function events(client: ShopClient, query: QueryInput<'events'>, drain: Drain): Promise<EventPage> {
  return new Promise((resolve, reject) => {
    const end = () => resolve(client.events({ ...query, waitMs: 0 }));
    drain.onClosing.add(end);
    void client
      .events(query)
      .then(resolve, reject)
      .finally(() => drain.onClosing.delete(end));
  });
}

export function readRoutes(
  server: FastifyInstance,
  clients: ReadonlyMap<string, ShopClient>,
  gate: Gate,
  drain: Drain,
): void {
  const options = { onRequest: gate.readers };

  for (const [path, read] of Object.entries(lookUps)) {
    server.get<ReadRoute>(`/v1/shops/:shop/${path}/:id`, options, async ({ params, query }) => {
      const id = (params.id || query.id) as string;
      const found = await shopIn(clients, params.shop)[read](id);
      if (!found) throw new Problem('not_found', `There is no ${read} with the id ${JSON.stringify(id)}`, { id });
      return found;
    });
  }

  for (const read of Object.keys(queries) as (keyof typeof queries)[]) {
    server.get<ReadRoute>(`/v1/shops/:shop/${read}`, options, ({ params, query }) => {
      const client = shopIn(clients, params.shop);
      return read === 'events' ? events(client, withNumbers(query), drain) : client[read](withNumbers(query));
    });
  }
}
