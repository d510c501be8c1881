import type { CommandType } from '../contract/commands.js';
import type { ReadName } from '../contract/reads.js';
import type { Subject } from '../contract/subjects/index.js';
import type { SubjectAudit } from '../store/audit/declare.js';
import { assetAudit } from './assets/audit.js';
import { assetReads, assetRules } from './assets/rules.js';
import { readEvents } from './events.js';
import { itemAudit } from './items/audit.js';
import { marketRules } from './items/market.js';
import { itemReads } from './items/reads.js';
import { itemRules } from './items/rules.js';
import { offerAudit } from './offers/audit.js';
import { offerReads } from './offers/reads.js';
import { offerRules } from './offers/rules.js';
import { orderAudit } from './orders/audit.js';
import { orderReads } from './orders/reads.js';
import { orderRules } from './orders/rules.js';
import { promotionAudit } from './promotions/audit.js';
import { promotionReads } from './promotions/reads.js';
import { promotionRules } from './promotions/rules.js';
import { quotaAudit } from './quotas/audit.js';
import { quotaReads } from './quotas/reads.js';
import { quotaRules } from './quotas/rules.js';
import { readResult } from './results.js';
import type { Reads, Rule, Rules } from './rule.js';
import { saleAudit } from './sales/audit.js';
import { cancelSale } from './sales/cancel-sale.js';
import { saleReads } from './sales/reads.js';
import { saleRules } from './sales/rules.js';
import { stockRules } from './sales/stock.js';
import { transactionRule } from './transactions/rules.js';
import { userAudit } from './users/audit.js';
import { userReads } from './users/reads.js';
import { userRules } from './users/rules.js';
import { drawRaffle } from './waiting/raffle.js';

const allRules: Rules<CommandType> = {
  ...userRules,
  ...itemRules,
  ...marketRules,
  ...saleRules,
  ...stockRules,
  'draw-raffle': drawRaffle,
  'cancel-sale': cancelSale,
  ...quotaRules,
  ...promotionRules,
  ...orderRules,
  ...assetRules,
  ...offerRules,
  transaction: transactionRule((type) => ruleFor(type)),
};

export const ruleFor = <T extends CommandType>(type: T): Rule<T> => allRules[type];

export const allReads: Reads<ReadName> = {
  result: readResult,
  events: readEvents,
  ...userReads,
  ...itemReads,
  ...saleReads,
  ...quotaReads,
  ...promotionReads,
  ...orderReads,
  ...assetReads,
  ...offerReads,
};

export const audits = {
  users: userAudit,
  sales: saleAudit,
  quotas: quotaAudit,
  promotions: promotionAudit,
  orders: orderAudit,
  items: itemAudit,
  assets: assetAudit,
  offers: offerAudit,
} satisfies Record<Subject, SubjectAudit<string>>;
