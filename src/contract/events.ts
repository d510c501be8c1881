import type { Metadata } from './values.js';
import type { OrderState, OrderView, SaleView } from './views.js';

export interface WalletChange {
  userId: string;
  change: number;
  balance: number;
}

interface Moved {
  wallets: WalletChange[];
}

interface Listed {
  sellerId: string;
  itemId: string;
  price: number;
}

/** What each event says, apart from those about orders. */
export interface EventFacts {
  'user.created': { userId: string; name: string } & Moved;
  'funds.deposited': { userId: string; amount: number } & Moved;
  'funds.withdrawn': { userId: string; amount: number } & Moved;
  'item.granted': { userId: string; itemId: string };
  'item.revoked': { userId: string; itemId: string };
  'item.listed': Listed;
  'listing.cancelled': Listed;
  'item.purchased': { buyerId: string } & Listed & Moved;
  'campaign.created': { campaignId: string; perUserLimit: number };
  'sale.created': { saleId: string; sale: SaleView };
  'sale.updated': { saleId: string; sale: SaleView };
  'stock.adjusted': { saleId: string; delta: number; stock: number };
  'codes.added': { saleId: string; count: number; stock: number };
}

export type OrderEventType = `order.${OrderState | 'extended'}`;

interface Journalled {
  cursor: string;
  at: string;
  /** An expiry has no command of its own, and names the one that placed the order. */
  commandId: string;
  metadata?: Metadata;
}

export type OrderEvent = Journalled & { type: OrderEventType; order: OrderView } & Partial<Moved>;

export type ShopEvent =
  { [T in keyof EventFacts]: Journalled & { type: T } & EventFacts[T] }[keyof EventFacts] | OrderEvent;

/** The journal has no last page: `cursor` always says where to go on from. */
export interface EventPage {
  items: ShopEvent[];
  cursor: string;
}
