import type { Invariant } from '../../contract/invariants.js';
import { firstOf, pair } from '../../store/ids.js';
import { stored } from '../../store/layout.js';
import type { RowOf } from '../../store/table.js';
import { type CAPS, type Promotion, promotions, removedVouchers, vouchers } from '../../tables/promotions.js';
import { FREE, type Quota, quotas, seatNames, seatRows, seats } from '../../tables/quotas.js';
import { campaigns, codes, type Sale, saleOrders, sales } from '../../tables/sales.js';
import { countsIn, openStretchOf, statesIn, stretches } from '../../tables/stretches.js';
import { LIMIT_IDS } from '../../tables/users.js';
import {
  type Books,
  held,
  heldInQuota,
  promotionUses,
  revenue,
  sold,
  soldInQuota,
  stretchCount,
  takenSeats,
  voucherUses,
  waitingCount,
} from './books.js';
import { quote } from './findings.js';
import type { Inspection } from './inspection.js';
import { account, type Account, counter } from './ledger.js';

/* Sales, and what they share or hand out: campaigns, quotas, seats, codes, promotions and vouchers. */

const codeCount = counter('codes', ([id]) => `Sale ${quote(id)}: stock`, 'its count of codes');
const issuedCount = counter('codes', ([id]) => `Sale ${quote(id)}: sold`, 'its count of issued codes');
const seatCount = counter('seats', ([id]) => `Quota ${quote(id)}: stock`, 'its count of seats');
const prunedSeats = counter(
  'seats',
  ([id]) => `Quota ${quote(id)}: what its pruned orders bought`,
  'the seats that are sold to no order',
);
const voucherCount = counter('vouchers', ([id]) => `Promotion ${quote(id)}: the count of vouchers`, 'are stored');
const removedCount = counter(
  'vouchers',
  ([id]) => `Promotion ${quote(id)}: the count of removed vouchers`,
  'are stored',
);
const awaitedSales = account('waiting', ([quotaId, saleId], surplus) => {
  const problem = surplus > 0 ? 'has a stray entry for' : 'does not know of';
  return `Quota ${quote(quotaId)} ${problem} the waiting list of sale ${quote(saleId)}`;
});

/** A limit may have been lowered since it was used, so the most that it ever allowed counts. */
const loosestOf = (present = Infinity, former = 0) => Math.max(present, former);
const capOf = (promotion: Promotion, cap: (typeof CAPS)[number]) =>
  loosestOf(promotion[cap], promotion.formerCaps?.[cap]);

function enterLimit({ findings }: Inspection, books: Books, name: string, limitId: number, most: number): void {
  if (books.loosest[limitId] !== undefined || limitId > books.total(LIMIT_IDS)) {
    findings.add('limits', `${name} shares the id of its limit with another, or with the next to be made`);
  }
  books.loosest[limitId] = most;
}

function checkStock({ findings }: Inspection, invariant: Invariant, name: string, it: Sale | Quota): void {
  if (it.held + it.sold <= it.stock) return;
  findings.add(invariant, `${name} is oversold: ${it.held} held and ${it.sold} sold of a stock of ${it.stock}`);
}

function checkSale(audit: Inspection, books: Books, sale: Sale): void {
  const { ledger, findings } = audit;
  const { saleId, pruned = { sold: 0, revenue: 0 }, cancelled, waiting } = sale;
  const name = `Sale ${quote(saleId)}`;
  checkStock(audit, 'sales', name, sale);
  if (cancelled && cancelled.sweptTo === undefined && (sale.held > 0 || waiting)) {
    findings.add('sales', `${name} is cancelled, and still has held or waiting orders`);
  }
  enterLimit(audit, books, name, sale.limitId, loosestOf(sale.perUserLimit, sale.formerLimit));
  ledger.stored(held, saleId, sale.held);
  ledger.stored(sold, saleId, sale.sold);
  ledger.expected(sold, saleId, pruned.sold);
  ledger.stored(revenue, saleId, sale.revenue);
  ledger.expected(revenue, saleId, pruned.revenue);
  if (sale.payment === 'wallet') books.enterTakings(pruned.revenue, sale.currency);
  if (sale.kind === 'codes') {
    ledger.stored(codeCount, saleId, sale.stock);
    ledger.stored(issuedCount, saleId, sale.sold);
  }
  if (!waiting) return;
  if (sale.raffle && (sale.draw?.ranking ?? true)) books.undrawn.add(saleId);
  for (const quotaId of sale.quotaIds ?? []) ledger.expected(awaitedSales, pair(quotaId, saleId));
  let { orders, units } = waiting;
  for (const [size, ofSize] of Object.entries(waiting.bySize)) {
    ledger.stored(waitingCount, pair(saleId, size), ofSize);
    orders -= ofSize;
    units -= Math.abs(Number(size)) * ofSize;
  }
  if (orders === 0 && units === 0 && waiting.orders > 0) return;
  findings.add('waiting', `${name}: its counts of waiting orders and units do not add up`);
}

export async function checkSales(audit: Inspection, books: Books): Promise<void> {
  const { ledger, findings, checked } = audit;
  const [inQuota, inCampaign] = [audit.topic(quotas), audit.topic(campaigns)];
  function enterStretch(key: string, counts: ReturnType<typeof countsIn>): void {
    for (const state of statesIn(counts)) ledger.stored(stretchCount, pair(key, state), counts[state]);
  }
  await audit.follow(saleOrders, (saleId, { id }) => books.toOrders.sales.tell(id, saleId));
  await audit.each(sales, (sale) => {
    checked.sales++;
    checkSale(audit, books, sale);
    if (sale.openCounts > 0) enterStretch(pair(sale.saleId, openStretchOf(sale)), countsIn(sale.openCounts));
    for (const quotaId of sale.quotaIds ?? []) inQuota.mention(quotaId);
    if (sale.campaignId !== undefined) inCampaign.mention(sale.campaignId);
  });
  await audit.each(stretches, (it) => enterStretch(stretches.keyOf(it), it));
  const lacking = (invariant: Invariant, noun: string) => (id: string) =>
    findings.add(invariant, `A sale has ${noun} ${quote(id)}, which is missing or damaged`);

  const checkCampaign = ({ campaignId, limitId, perUserLimit, formerLimit }: RowOf<typeof campaigns>) =>
    enterLimit(audit, books, `Campaign ${quote(campaignId)}`, limitId, loosestOf(perUserLimit, formerLimit));
  await audit.each(campaigns, checkCampaign, [inCampaign, lacking('limits', 'campaign')]);
  const checkQuota = (quota: Quota) => {
    const { quotaId } = quota;
    checked.quotas++;
    checkStock(audit, 'quotas', `Quota ${quote(quotaId)}`, quota);
    ledger.stored(heldInQuota, quotaId, quota.held);
    ledger.stored(soldInQuota, quotaId, quota.sold);
    ledger.expected(soldInQuota, quotaId, quota.pruned);
    for (const saleId of quota.waitingSales) ledger.stored(awaitedSales, pair(quotaId, saleId));
    if (quota.kind !== 'seats') return;
    ledger.stored(seatCount, quotaId, quota.stock);
    ledger.stored(prunedSeats, quotaId, quota.pruned);
    for (const [longest, rows] of Object.entries(quota.runs ?? {}))
      ledger.stored(runCount, pair(quotaId, longest), rows);
  };
  await audit.each(quotas, checkQuota, [inQuota, lacking('quotas', 'quota')]);
  await audit.each(seats, ({ quotaId, seat, state, orderId, row, place }) => {
    checked.seats++;
    ledger.expected(seatCount, quotaId);
    if (state === 'sold' && orderId === undefined) ledger.expected(prunedSeats, quotaId);
    else if (state !== 'free' || orderId) ledger.stored(takenSeats, [quotaId, seat, state, orderId].join('\t'));
    if (row === undefined) return;
    ledger.expected(placedSeats, [quotaId, row, place, seat].join('\t'));
    if (state === 'free') ledger.expected(freePlaces, [quotaId, row, place].join('\t'));
  });
  await checkRows(audit);
}

const nameOfRow = (quotaId?: string, row?: string) => `Row ${quote(row)} of quota ${quote(quotaId)}`;

const placedSeats = account(
  'seats',
  ([quotaId, row, , seat]) => `${nameOfRow(quotaId, row)} and seat ${quote(seat)} disagree on its place`,
);
const freePlaces = account(
  'seats',
  ([quotaId, row, place], surplus) =>
    `${nameOfRow(quotaId, row)} wrongly has place ${place} as ${surplus > 0 ? 'free' : 'taken'}`,
);
const runCount = counter(
  'seats',
  ([id, longest]) => `Quota ${quote(id)}: the count of rows whose longest run is ${longest}`,
  'it has',
);

async function checkRows(audit: Inspection): Promise<void> {
  const { ledger, findings } = audit;
  await audit.each(seatNames, ({ quotaId, row, seats: names }) =>
    names.forEach((seat, place) => seat && ledger.stored(placedSeats, [quotaId, row, place, seat].join('\t'))),
  );
  await audit.each(seatRows, ({ quotaId, row, free, longest }) => {
    let [run, found] = [0, 0];
    for (let place = 0; place < free.length; place++) {
      run = free[place] === FREE ? run + 1 : 0;
      found = Math.max(found, run);
      if (run > 0) ledger.stored(freePlaces, [quotaId, row, place].join('\t'));
    }
    if (found !== longest)
      findings.add('seats', `${nameOfRow(quotaId, row)} counts a run of ${longest}, and has one of ${found}`);
    if (longest > 1) ledger.expected(runCount, pair(quotaId, longest));
  });
}

export async function checkPromotions(audit: Inspection, books: Books): Promise<void> {
  const { ledger, findings, checked } = audit;
  const checkCap = (name: string, uses: number, cap: number) =>
    uses > cap && findings.add('vouchers', `${name} has ${uses} uses, and its cap is ${cap}`);
  await audit.each(promotions, (promotion) => {
    const { promotionId, uses } = promotion;
    const name = `Promotion ${quote(promotionId)}`;
    checked.promotions++;
    checkCap(name, uses, capOf(promotion, 'maxUses'));
    enterLimit(audit, books, name, promotion.limitId, capOf(promotion, 'perUserLimit'));
    ledger.stored(promotionUses, promotionId, uses);
    ledger.expected(promotionUses, promotionId, promotion.pruned);
    ledger.stored(voucherCount, promotionId, promotion.vouchers);
    ledger.stored(removedCount, promotionId, promotion.removedVouchers ?? 0);
  });
  async function checkVouchers(table: typeof vouchers, count: Account): Promise<void> {
    for await (const partition of audit.partitionsOf(table)) {
      const found = [...audit.rowsIn(partition, table).values()];
      await audit.promotions.load(found.map(({ promotionId }) => promotionId));
      for (const { key, promotionId, uses, pruned } of found) {
        const promotion = audit.promotions.get(promotionId);
        if (table === vouchers) checked.vouchers++;
        ledger.expected(count, promotionId);
        ledger.stored(voucherUses, pair(promotionId, key), uses);
        ledger.expected(voucherUses, pair(promotionId, key), pruned);
        if (promotion) checkCap(`A voucher of promotion ${quote(promotionId)}`, uses, capOf(promotion, 'usesPerCode'));
      }
    }
  }
  await checkVouchers(vouchers, voucherCount);
  await checkVouchers(removedVouchers, removedCount);
}

/** It comes after the orders, which tell it of their codes. */
export async function checkCodes(audit: Inspection, { toCodes }: Books): Promise<void> {
  const { ledger, findings, checked } = audit;
  const places = stored('the positions of codes', 'set', 'codes');
  const positions = audit.topic(places);
  for await (const partition of audit.partitionsOf(codes)) {
    const found = audit.rowsIn(partition, codes);
    for (const { saleId, position, issued } of found.values()) {
      checked.codes++;
      ledger.expected(codeCount, saleId);
      if (issued) ledger.expected(issuedCount, saleId);
      positions.tell(pair(saleId, position));
    }
    for (const [key, [orderId, ...others]] of toCodes.notesIn(partition)) {
      const [code, sale] = [found.get(key), quote(firstOf(key))];
      if (!code?.issued) findings.add('codes', `Order ${quote(orderId)} has a code that sale ${sale} never issued`);
      else if (others.length > 0) {
        findings.add(
          'codes',
          `Sale ${sale}: the code at position ${code.position} was issued ${others.length + 1} times`,
        );
      }
    }
  }
  for await (const partition of audit.partitionsOf(places)) {
    for (const [key, { length }] of positions.notesIn(partition)) {
      const [saleId, position] = key.split('\t');
      if (length > 1) findings.add('codes', `Sale ${quote(saleId)} has ${length} codes at position ${position}`);
    }
  }
}
