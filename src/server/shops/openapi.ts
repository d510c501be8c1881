import { z } from 'zod';
import { shopBody, shopView } from '../../contract/shops.js';
import { jsonSchemaOf } from '../../contract/values.js';

const json = (description: string, schema: z.ZodType, example?: object) => ({
  description,
  content: { 'application/json': { schema: jsonSchemaOf(schema), example } },
});

/** The routes of the list of shops, given the API's parameters for paging and its usual refusals. */
export function shopPaths(paging: object[], refusals: object) {
  const operation = (operationId: string, summary: string, responses: object) => ({
    tags: ['Shops'],
    operationId,
    summary,
    description: 'Needs `STOCKADE_API_KEY`.',
    security: [{ key: ['main-key'] }],
    responses: { ...responses, ...refusals },
  });
  const page = z.object({ items: z.array(shopView), cursor: z.string().nullable() });
  const added = z.object({ name: z.string(), added: z.boolean() });
  const removed = z.object({ name: z.string(), removed: z.literal(true) });
  return {
    '/v1/shops': {
      get: {
        ...operation('listShops', 'List the shops, by name.', { 200: json('A page.', page) }),
        parameters: paging,
      },
      post: {
        ...operation('addShop', 'Add a shop, which every service then serves.', {
          200: json('It had been added before.', added),
          201: json('Added.', added),
        }),
        requestBody: { required: true, ...json('Its name.', shopBody, { name: 'tickets' }) },
      },
    },
    '/v1/shops/{shop}': {
      delete: {
        ...operation('removeShop', 'Delete a shop with all its data, for good. After a 503, send it again.', {
          200: json('Nothing of it is left.', removed),
        }),
        // Not the shared parameter, whose default would aim this at the main shop.
        parameters: [{ name: 'shop', in: 'path', required: true, schema: { type: 'string' }, example: 'tickets' }],
      },
    },
  };
}
