import { type Audit, counter, quote } from '../../store/audit/declare.js';
import { pair } from '../../store/codecs.js';
import { loosestCap, lookUpPromotions } from '../promotions/audit.js';
import { campaignScope, promotionScope, saleScope, type Scope } from '../scopes.js';
import type { Allowance } from '../users/shoppers.js';
import { lookUpSales } from './audit-values.js';
import { campaigns } from './tables.js';

const isIn = (scope: Scope, scopeOf: (id: string) => Scope) => scope.startsWith(scopeOf(''));

function describeScope(scope = ''): string {
  const kind = isIn(scope, campaignScope) ? 'campaign' : isIn(scope, promotionScope) ? 'promotion' : 'sale';
  return `${kind} ${quote(scope.slice(1))}`;
}

/** By user and scope. */
export const allowance = counter(
  'limits',
  ([userId, scope]) => `User ${quote(userId)}: the allowance used in ${describeScope(scope)}`,
  'their orders account for',
);

export type Usage = [userId: string, allowance: Allowance];

export async function seeAllowances(audit: Audit, usages: Usage[], lastEvent: number): Promise<void> {
  const limits = await loosestLimits(audit, [...new Set(usages.map(([, { scope }]) => scope))]);
  for (const [userId, { scope, used, pruned }] of usages) {
    audit.snapshot.counted(allowance, pair(userId, scope), used - pruned, lastEvent);
    const limit = limits.get(scope);
    if (limit !== undefined && !(used > limit)) continue;
    const has = `${used} ${isIn(scope, promotionScope) ? 'uses' : 'units'} of ${describeScope(scope)}`;
    const problem = limit === undefined ? 'which is missing or damaged' : `whose limit is ${limit}`;
    audit.findings.add('limits', `User ${quote(userId)} has ${has}, ${problem}`);
  }
}

/** A limit may have been lowered since a user bought, so the most that it ever allowed counts. */
async function loosestLimits(audit: Audit, scopes: Scope[]): Promise<Map<Scope, number>> {
  const idsOf = (scopeOf: (id: string) => Scope) =>
    scopes.filter((scope) => isIn(scope, scopeOf)).map((scope) => scope.slice(1));
  const [sales, campaignLimits, promotions] = await Promise.all([
    lookUpSales(audit, idsOf(saleScope)),
    audit.source.lookUp(campaigns, idsOf(campaignScope)),
    lookUpPromotions(audit, idsOf(promotionScope)),
  ]);
  const limits = new Map([...campaignLimits].map(([campaignId, limit]) => [campaignScope(campaignId), Number(limit)]));
  for (const [id, sale] of sales)
    limits.set(saleScope(id), Math.max(sale.perUserLimit ?? Infinity, sale.formerLimit ?? 0));
  for (const [id, promotion] of promotions) limits.set(promotionScope(id), loosestCap(promotion, 'perUserLimit'));
  return limits;
}
