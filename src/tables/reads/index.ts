import type { ReadName } from '../../contract/reads.js';
import { catalogueReads } from './catalogue.js';
import type { Reads } from './declare.js';
import { readEvents } from './events.js';
import { marketReads } from './market.js';
import { orderReads } from './orders.js';
import { pluginReads } from './plugins.js';
import { readResult } from './results.js';
import { saleReads } from './sales.js';
import { userReads } from './users.js';

export const allReads: Reads<ReadName> = {
  result: readResult,
  events: readEvents,
  ...userReads,
  ...saleReads,
  ...catalogueReads,
  ...orderReads,
  ...marketReads,
  ...pluginReads,
};
