import type { Invariant } from '../../contract/invariants.js';
import { numberOf } from '../../store/cursors.js';
import { pair, WITHIN } from '../../store/ids.js';
import { bucketAt } from '../../store/linear-hashing.js';
import { lastNumberIn } from '../../store/list.js';
import type { RowOf } from '../../store/table.js';
import { ASSET_COUNT, assets, holdings } from '../../tables/assets.js';
import { feeRemainders, FUNDS, items, supply } from '../../tables/items.js';
import {
  levelOf,
  levels,
  type Offer,
  OFFER_COUNT,
  offers,
  PRUNED_OFFERS,
  rankOf,
  type Side,
  sideOf,
} from '../../tables/offers.js';
import { allowances, MONEY, pagesFor, userEvents, userOrders, users, withdrawals } from '../../tables/users.js';
import { assetSupply, type Books, heldFunds, histories } from './books.js';
import { quote } from './findings.js';
import type { Inspection } from './inspection.js';
import { account, counter } from './ledger.js';

/* Users, and what they own and trade: funds, items, assets and offers. */

const copies = account('items', ([itemId], surplus) => {
  const found = surplus > 0 ? `${surplus} lost` : `${-surplus} too many`;
  return `Item ${quote(itemId)}: ${found}, against those granted and not revoked`;
});

const nameBook = (assetId?: string, currency?: string) =>
  `The book of ${quote(assetId)} in ${currency ? quote(currency) : 'funds'}`;

function nameLevel([level = '']: string[]): string {
  const [assetId, currency, side, rank] = level.split(WITHIN);
  return `${nameBook(assetId, currency)}: the total to ${side} at ${rankOf(side as Side, Number(rank))}`;
}

const levelTotal = counter('offers', nameLevel, 'its offers have left');

export async function checkItems(audit: Inspection, { toUsers, toAssets }: Books): Promise<void> {
  const { ledger, findings, checked } = audit;
  await audit.each(supply, ({ itemId, count }) => ledger.stored(copies, itemId, count));
  await audit.each(items, ({ userId, itemId, price, feeBasisPoints, expiresAtMs, currency }) => {
    checked[price === undefined ? 'items' : 'listings']++;
    ledger.expected(copies, itemId);
    toUsers.items.mention(userId);
    if (currency !== undefined) toAssets.mention(currency);
    if (price !== undefined) toUsers.listings.mention(userId);
    else if ((feeBasisPoints ?? expiresAtMs ?? currency) !== undefined) {
      findings.add(
        'items',
        `User ${quote(userId)} has a currency, fee or deadline for item ${quote(itemId)}, which is not listed`,
      );
    }
  });
}

export async function checkAssets(audit: Inspection, books: Books): Promise<void> {
  const { ledger, findings, checked } = audit;
  await audit.each(holdings, ({ userId, assetId, amount }) => {
    ledger.expected(assetSupply, assetId, amount);
    books.toUsers.assets.mention(userId);
  });
  await audit.each(feeRemainders, ({ userId, currency }) => {
    books.toUsers.remainders.mention(userId);
    if (currency !== FUNDS) books.toAssets.mention(currency);
  });
  const enter = ({ assetId, supply }: RowOf<typeof assets>) => {
    checked.assets++;
    ledger.stored(assetSupply, assetId, supply);
  };
  await audit.each(assets, enter, [
    books.toAssets,
    (assetId) =>
      findings.add('money', `A listing or a fee remainder is in asset ${quote(assetId)}, which does not exist`),
  ]);
  const found = checked.assets + audit.damagedIn(assets).size;
  books.checkTotal('assets', ASSET_COUNT, [found], (all) => `${all} assets were created, and ${found} are stored`);
}

export async function checkOffers(audit: Inspection, books: Books): Promise<void> {
  const { ledger, findings, checked } = audit;
  /** The best price on each side of each book, among the offers so far. */
  const best = new Map<string, number>();
  function checkNotCrossed(offer: Offer): void {
    const [buy, sell] = [sideOf(offer, 'buy'), sideOf(offer, 'sell')];
    const [bid, ask] = [best.get(buy) ?? -Infinity, best.get(sell) ?? Infinity];
    if (bid >= ask) return;
    if (offer.side === 'buy') best.set(buy, Math.max(bid, offer.price));
    else best.set(sell, Math.min(ask, offer.price));
    if (offer.side === 'buy' ? offer.price < ask : offer.price > bid) return;
    const crossing = `offer ${quote(offer.offerId)} meets one at ${offer.side === 'buy' ? ask : bid}`;
    findings.add('offers', `${nameBook(offer.assetId, offer.currency)} is crossed: ${crossing}`);
  }

  await audit.each(levels, ({ level, units }) => ledger.stored(levelTotal, level, units));
  await audit.each(offers, (offer) => {
    const { offerId, userId, state, side, assetId, currency, price, quantity, filled } = offer;
    checked.offers++;
    const addsUp = state === 'filled' ? filled === quantity : filled < quantity;
    if (!addsUp || !Number.isSafeInteger(price * quantity)) return findings.damaged(offers.describe(offerId));
    if (state !== 'open') return;
    const units = quantity - filled;
    books.toUsers.offers.mention(userId);
    ledger.expected(levelTotal, levelOf(offer), units);
    if (side === 'sell') ledger.expected(assetSupply, assetId, units);
    else if (currency !== undefined) ledger.expected(assetSupply, currency, units * price);
    else {
      ledger.expected(heldFunds, userId, units * price);
      books.money.offers += BigInt(units * price);
    }
    checkNotCrossed(offer);
  });
  const [found, pruned] = [checked.offers + audit.damagedIn(offers).size, books.total(PRUNED_OFFERS)];
  const describe = (all: bigint) => `${all} offers were placed, but ${found} are stored and ${pruned} were pruned`;
  books.checkTotal('offers', OFFER_COUNT, [found, pruned], describe);
}

/** It comes after all that has a limit, and all that a user can own. */
export async function checkUsers(audit: Inspection, books: Books): Promise<void> {
  const { ledger, findings, checked } = audit;
  const { toUsers, toOrders } = books;
  const prunedTo = numberOf(audit.snapshot.prunedTo);
  const report = (invariant: Invariant, userId: string, problem: string) =>
    findings.add(invariant, `User ${quote(userId)} ${problem}`);

  function enterAllowance(userId: string, limitId: number, used: number, pruned: number): void {
    ledger.stored(books.allowances, pair(userId, limitId), used);
    ledger.expected(books.allowances, pair(userId, limitId), pruned);
    const limit = books.loosest[limitId];
    if (limit !== undefined && used <= limit) return;
    const problem = limit === undefined ? 'which is missing or damaged' : `whose limit is ${limit}`;
    findings.add('limits', () => {
      const name = books.nameOfLimit(limitId);
      return `User ${quote(userId)} has ${used} ${name.startsWith('promotion') ? 'uses' : 'units'} of ${name}, ${problem}`;
    });
  }

  function enterList(userId: string, list: readonly number[]): void {
    for (let i = 0; i < list.length; i += 3) enterAllowance(userId, list[i]!, list[i + 1]!, list[i + 2]!);
  }

  const paged = audit.topic(users);
  await audit.each(allowances, ({ userId, page, list }) => {
    enterList(userId, list);
    paged.tell(userId, [page, ...list.filter((_, i) => i % 3 === 0)].join());
  });
  await audit.follow(userEvents, (userId, { number }) => {
    if (number > prunedTo) ledger.stored(histories, pair(userId, number));
  });
  await audit.follow(userOrders, (userId, { number, id }) => toOrders.users.tell(id, pair(userId, number)));

  for await (const partition of audit.partitionsOf(users, withdrawals)) {
    const [found, withdrawing] = [audit.rowsIn(partition, users), audit.rowsIn(partition, withdrawals)];
    const pages = paged.notesIn(partition);
    for (const { userId, funds, allowances: inline, ...user } of found.values()) {
      if (funds !== undefined) checked.users++;
      books.money.wallets += BigInt(funds ?? 0);
      ledger.stored(heldFunds, userId, user.heldFunds);
      enterList(userId, inline);
      // One that is not where the rules look for it would count for nothing.
      const isInPlace = (pages.get(userId) ?? []).flatMap((note) => {
        const [page, ...limitIds] = note.split(',');
        return limitIds.map((limitId) => bucketAt(Number(limitId), pagesFor(user.moreAllowances)) === page);
      });
      if (isInPlace.includes(false)) report('limits', userId, 'has an allowance in the wrong page');
      if (lastNumberIn(user.orders) >= user.orderCount) report('orders', userId, 'has more orders than they count');
    }
    const owners = [
      ['items', toUsers.items, 'owns items'],
      ['assets', toUsers.assets, 'has assets'],
      ['money', toUsers.remainders, 'has a fee remainder'],
    ] as const;
    for (const [invariant, topic, has] of owners) {
      for (const userId of topic.notesIn(partition).keys()) {
        if (found.get(userId)?.funds === undefined) report(invariant, userId, `${has} and does not exist`);
      }
    }
    const traders = [
      ['items', toUsers.listings, 'listings'],
      ['offers', toUsers.offers, 'open offers'],
    ] as const;
    for (const [invariant, topic, what] of traders) {
      for (const userId of topic.notesIn(partition).keys()) {
        if (!found.get(userId)?.frozen || withdrawing.has(userId)) continue;
        report(invariant, userId, `is frozen, and nothing is withdrawing their ${what}`);
      }
    }
  }
}

/** It comes after all that can hold money. */
export function checkMoney(books: Books): void {
  const { wallets, orders, offers } = books.money;
  const found = `wallets hold ${wallets} and orders ${orders} and offers ${offers}`;
  const describe = (all: bigint) => `Money is not conserved: ${all} was paid in and not withdrawn, but ${found}`;
  books.checkTotal('money', MONEY, [wallets, orders, offers], describe);
}
