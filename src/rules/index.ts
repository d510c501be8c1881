import type { CommandType } from '../contract/commands.js';
import { itemRules } from './items.js';
import { marketRules } from './market.js';
import { orderRules } from './orders.js';
import { placeOrder } from './place-order.js';
import type { Rule, Rules } from './rule.js';
import { saleRules } from './sales.js';
import { walletRules } from './wallets.js';

const rules: Rules<CommandType> = {
  ...walletRules,
  ...itemRules,
  ...marketRules,
  ...saleRules,
  'place-order': placeOrder,
  ...orderRules,
};

export const ruleFor = <T extends CommandType>(type: T): Rule<T> => rules[type];
