import { hash } from 'node:crypto';
import { z } from 'zod';
import type { SaleView } from '../contract/subjects/sales.js';
import { isoTime } from '../contract/values.js';
import { sortable } from '../store/ids.js';
import { List } from '../store/list.js';
import { field } from '../store/packer.js';
import { table } from '../store/table.js';
import { freeIn, type Quota, quotas, shortageIn } from './quotas.js';
import { campaignScope } from './scopes.js';

/** When a sale or a promotion is open. */
export const windowFields = { startsAtMs: field.time.optional(), endsAtMs: field.time.optional() };
export type Window = z.output<z.ZodObject<typeof windowFields>>;

const isoOrNull = (ms: number | undefined) => (ms === undefined ? null : isoTime(ms));

export const viewWindow = ({ startsAtMs, endsAtMs }: Window) => ({
  startsAt: isoOrNull(startsAtMs),
  endsAt: isoOrNull(endsAtMs),
});

export const campaigns = table('campaigns', {
  noun: 'The campaign',
  row: z.object({
    campaignId: field.text,
    limitId: field.count,
    perUserLimit: field.count,
    /** The `loosest` limit before the present one. */
    formerLimit: field.count.optional(),
  }),
  key: ['campaignId'],
  indexes: { all: { group: () => '' } },
});

export const NO_QUOTAS: readonly string[] = [];

const saleRow = z.object({
  saleId: field.text,
  kind: z.enum(['counted', 'codes']),
  /** Names it in users' allowances, in a few digits however long its id is. */
  limitId: field.count,
  /** 2^53-1 if `onlyQuotas`. */
  stock: field.count,
  held: field.count,
  sold: field.count,
  revenue: field.count,
  price: field.count,
  paused: z.boolean(),
  createdAtMs: field.time,
  /** The latest items of `saleOrders`. */
  orders: field.text,
  /** How many orders that list has ever had, and the number of the first one that a stretch counts. */
  listed: field.count,
  countedFrom: field.count.optional(),
  /** The first number and the counts of its open stretch. */
  openFrom: field.count,
  openCounts: field.count,
  payment: z.enum(['wallet', 'external']).optional(),
  perUserLimit: field.count.optional(),
  ...windowFields,
  quotaIds: field.texts.optional(),
  /** The one among them that has seats. */
  seatQuotaId: field.text.optional(),
  onlyQuotas: field.mark,
  campaignId: field.text.optional(),
  currency: field.text.optional(),
  metadata: field.metadata,
  needsVoucher: field.mark,
  /** The highest price that it ever had, once the price has changed. */
  topPrice: field.count.optional(),
  /** The `loosest` limit before the present one. */
  formerLimit: field.count.optional(),
  /** The part of `sold` and `revenue` whose orders were pruned, and the units of those that had been refunded. */
  pruned: z.object({ sold: field.count, revenue: field.count, refunded: field.count }).optional(),
  removedCodes: field.count.optional(),
  /** While any order waits: how many do, their units, and how many there are of each `sizeOf`. */
  waiting: z.object({ orders: field.count, units: field.count, bySize: z.record(field.text, field.count) }).optional(),
  /** The command that set an end which had already passed. */
  endedBy: field.text.optional(),
  raffle: field.mark,
  seedHash: field.text.optional(),
  /** The raffle's end came before its draw, and so closed the entries without ending the list. */
  listOutlastsEnd: field.mark,
  /** `place` is the draw's own in the order of waiting, which all its entries then share. */
  draw: z.object({ seed: field.text, atMs: field.time, place: field.count, ranking: z.boolean() }).optional(),
  /** Until its orders are all ended, `sweptTo` is how far in `saleOrders` that has come. */
  cancelled: z.object({ atMs: field.time, sweptTo: field.count.optional() }).optional(),
});

export type Sale = Readonly<z.output<typeof saleRow>>;

/** All that a sale's state follows from, beside the time and its quotas. A rush changes it only when the stock runs out. */
export const standingOf = (sale: Sale) =>
  [
    sale.cancelled ? 'cancelled' : sale.paused ? 'paused' : sale.raffle && !sale.draw ? 'taking entries' : null,
    shortageIn(sale),
    sale.startsAtMs ?? null,
    sale.endsAtMs ?? null,
    sale.quotaIds ?? NO_QUOTAS,
  ] as const;

export type Standing = ReturnType<typeof standingOf>;

/** What a commit has added to a sale's orders and takings. */
export interface SaleNotice {
  saleId: string;
  currency: string | undefined;
  orders: number;
  takings: number;
}

/** It sorts before any character of an id. */
export const BEFORE_STANDING = '\x01';

const isSameList = (one: readonly unknown[], other: readonly unknown[]) => one.every((it, i) => it === other[i]);

export const sales = table('sales', {
  noun: 'The sale',
  invariant: 'sales',
  row: saleRow,
  key: ['saleId'],
  indexes: {
    all: { group: () => '' },
    byQuota: { group: ({ quotaIds = NO_QUOTAS }) => quotaIds },
    byCampaign: { group: ({ campaignId }) => campaignId!, when: ({ campaignId }) => campaignId !== undefined },
    // In the order of their ids. Its entries alone tell a sale's state, so a search need not read every row.
    standing: {
      group: () => '',
      order: (sale) => sale.saleId + BEFORE_STANDING + JSON.stringify(standingOf(sale)),
      isAlike: (before, after) => isSameList(standingOf(before), standingOf(after)),
    },
    undrawn: {
      when: ({ raffle, draw, cancelled, endsAtMs }) => raffle && !draw && !cancelled && endsAtMs !== undefined,
      group: () => '',
      order: ({ endsAtMs }) => sortable(Math.max(endsAtMs!, 0)),
    },
  },
  notice(before, { saleId, currency, listed, revenue }): SaleNotice | undefined {
    const [orders, takings] = [listed - (before?.listed ?? 0), revenue - (before?.revenue ?? 0)];
    return orders || takings ? { saleId, currency, orders, takings } : undefined;
  },
  // While orders wait, its end is a deadline. They count against its campaign, whose buyers may have to wait.
  due: ({ waiting, endsAtMs, listOutlastsEnd, campaignId }) =>
    waiting && endsAtMs !== undefined && !listOutlastsEnd
      ? { atMs: Math.max(endsAtMs, 0), scopes: campaignId === undefined ? [] : [campaignScope(campaignId)] }
      : undefined,
  refers({ quotaIds = NO_QUOTAS, campaignId }, prefetch) {
    for (const quotaId of quotaIds) prefetch(quotas, quotaId);
    if (campaignId !== undefined) prefetch(campaigns, campaignId);
  },
});

/** Each sale's orders, by the number of their first event. An order stays listed when its line is refunded. */
export const saleOrders = new List(sales, 'orders', {
  noun: 'The order list of sale',
  invariant: 'orders',
  pageLength: 768,
});

/** Every code that a sale has or has issued. It outlives the orders, so none is added twice. */
export const codes = table('codes', {
  noun: 'A code of the sale',
  invariant: 'codes',
  /** Codes are numbered as they are added, and issued in that order. */
  row: z.object({ saleId: field.text, code: field.text, position: field.count, issued: field.mark }),
  key: ['saleId', 'code'],
  secret: true,
  transient: true,
  indexes: {
    unissued: { group: 'saleId', when: ({ issued }) => !issued, order: ({ position }) => sortable(position) },
  },
});

/** Every code that was ever removed, so that no import adds it again. */
export const removedCodes = table('removed-codes', {
  noun: 'A removed code of the sale',
  row: z.object({ saleId: field.text, hash: field.text }),
  key: ['saleId', 'hash'],
  secret: true,
  transient: true,
});

/** A code that was taken off sale may still be good elsewhere, so its text is not kept. */
export const codeHash = (code: string) => hash('sha256', code, 'base64url').slice(0, 22);

export const availableIn = (sale: Sale, itsQuotas: readonly Quota[]) =>
  sale.cancelled ? 0 : Math.min(freeIn(sale), ...itsQuotas.map(freeIn));

export function viewSale(sale: Sale, itsQuotas: readonly Quota[]): SaleView {
  const { saleId, held, sold, currency, quotaIds, needsVoucher, waiting, raffle, draw, cancelled, metadata } = sale;
  const available = availableIn(sale, itsQuotas);
  return {
    saleId,
    kind: sale.kind,
    stock: sale.onlyQuotas ? available + held + sold : sale.stock,
    available,
    held,
    sold,
    revenue: sale.revenue,
    price: sale.price,
    payment: sale.payment ?? null,
    perUserLimit: sale.perUserLimit ?? null,
    campaignId: sale.campaignId ?? null,
    ...viewWindow(sale),
    paused: sale.paused,
    createdAt: isoTime(sale.createdAtMs),
    ...(currency !== undefined && { currency }),
    ...(quotaIds && { quotaIds: [...quotaIds], ownStock: !sale.onlyQuotas }),
    ...(needsVoucher && { needsVoucher }),
    ...(waiting && { waiting: waiting.orders }),
    ...(raffle && { raffle }),
    ...(sale.seedHash !== undefined && { seedHash: sale.seedHash }),
    ...(draw && { draw: { seed: draw.seed, at: isoTime(draw.atMs) } }),
    ...(cancelled && { cancelledAt: isoTime(cancelled.atMs) }),
    ...((draw?.ranking || cancelled?.sweptTo !== undefined) && { busy: true }),
    ...(metadata && { metadata }),
  };
}
