import { z } from 'zod';
import { plainName } from './declare.js';

/* What the API shows of the list of shops. */

export const shopBody = z.strictObject({ name: plainName });

export const shopView = z.object({
  name: z.string(),
  state: z
    .enum(['added', 'named', 'removing'])
    .describe('`named` if only `STOCKADE_SHOPS` names it. `removing` if its removal has not finished.'),
});

export type ShopView = z.output<typeof shopView>;
