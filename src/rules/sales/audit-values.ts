import { z } from 'zod';
import type { Audit } from '../../store/audit/declare.js';
import { jsonIn } from '../../store/codecs.js';
import type { Stored } from '../../store/declare.js';
import { type Sale, sales } from './tables.js';

/* The rules trust the JSON that they stored. The audit first checks the fields that it relies on. */

export const count = z.int().min(0);

/** Makes a decoder that gives nothing for a value which is missing or damaged. */
export const soundIn =
  <T>(schema: z.ZodType) =>
  (stored: string | null): T | undefined => {
    try {
      const value = jsonIn(stored ?? '');
      schema.parse(value);
      return value as T;
    } catch {
      return undefined;
    }
  };

export async function lookUpSound<T>(
  { source }: Audit,
  table: Stored,
  decode: (stored: string) => T | undefined,
  ids: string[],
): Promise<Map<string, T>> {
  const found = new Map<string, T>();
  for (const [id, stored] of await source.lookUp(table, ids)) {
    const value = decode(stored);
    if (value) found.set(id, value);
  }
  return found;
}

const soundSale = z.object({
  kind: z.enum(['counted', 'codes']),
  stock: count,
  held: count,
  sold: count,
  revenue: count,
  price: count,
  topPrice: count.optional(),
  perUserLimit: count.optional(),
  endsAtMs: z.number().optional(),
  campaignId: z.string().optional(),
  currency: z.string().optional(),
  quotaIds: z.array(z.string()).optional(),
  seatQuotaId: z.string().optional(),
  pruned: z.object({ sold: count, revenue: count }).optional(),
  removedCodes: z.object({ all: count, passed: count }).optional(),
  waiting: z.object({ orders: count, units: count, bySize: z.record(z.string(), count) }).optional(),
  draw: z.object({ seed: z.string(), place: count, ranking: z.boolean() }).optional(),
});

export const saleIn = soundIn<Sale>(soundSale);

export type Sales = Map<string, Sale>;

/** Sales as they are now. What is asked of them is either fixed or only ever rises, so later is as good. */
export const lookUpSales = (audit: Audit, ids: string[]): Promise<Sales> => lookUpSound(audit, sales, saleIn, ids);
