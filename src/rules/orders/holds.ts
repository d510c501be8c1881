import { entriesOf, HOLD } from '../due.js';
import { saleScope, userScope } from '../scopes.js';
import type { Order } from './order.js';

/** A hold is indexed by deadline for its user and for each of its sales. */
export const holdEntries = ({ orderId, userId, lines, expiresAtMs }: Order) =>
  entriesOf(HOLD, orderId, expiresAtMs, [userScope(userId), ...lines.map(({ saleId }) => saleScope(saleId))]);
