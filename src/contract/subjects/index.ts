import { assets } from './assets.js';
import { items } from './items.js';
import { offers } from './offers.js';
import { orders } from './orders.js';
import { promotions } from './promotions.js';
import { quotas } from './quotas.js';
import { sales } from './sales.js';
import { users } from './users.js';

export type { OfferView, PriceLevel } from './offers.js';
export type { OrderState, OrderView } from './orders.js';
export type { PromotionView } from './promotions.js';
export type { QuotaView, SeatView } from './quotas.js';
export type { SaleView } from './sales.js';
export type { ListingView, UserSummary, UserView, WalletChange } from './users.js';

const subjects = { users, items, sales, quotas, promotions, orders, assets, offers };

type Declaration = (typeof subjects)[keyof typeof subjects][number];

const declarations: Declaration[] = Object.values(subjects).flat();

export type Declared<Kind extends Declaration['kind']> = Extract<Declaration, { kind: Kind }>;

export const declared = <Kind extends Declaration['kind']>(kind: Kind) =>
  declarations.filter((entry): entry is Declared<Kind> => entry.kind === kind);
