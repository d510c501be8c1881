import type { ComponentType } from 'preact';
import { Empty, Page } from '../components/layout.js';
import { usePlace } from '../context.js';
import type { ViewName } from '../urls.js';
import { BookView } from './book.js';
import { CommandView } from './command.js';
import { HealthView } from './health.js';
import { MarketView } from './market.js';
import { OfferView } from './offer.js';
import { OrderView } from './order.js';
import { Overview } from './overview.js';
import { PromotionView } from './promotion.js';
import { QuotaView } from './quota.js';
import { SaleView } from './sale.js';
import { SalesView } from './sales.js';
import { SearchView } from './search.js';
import { UserView } from './user.js';

const VIEWS: Record<ViewName, ComponentType<{ id: string }>> = {
  '': Overview,
  sales: SalesView,
  market: MarketView,
  health: HealthView,
  search: SearchView,
  sale: SaleView,
  quota: QuotaView,
  promotion: PromotionView,
  order: OrderView,
  user: UserView,
  book: BookView,
  offer: OfferView,
  command: CommandView,
};

const Unknown = () => (
  <Page title="No such page">
    <Empty>Choose a section above, or search for an id.</Empty>
  </Page>
);

export function CurrentView() {
  const { view, query } = usePlace();
  const View = Object.hasOwn(VIEWS, view) ? VIEWS[view as ViewName] : Unknown;
  return <View id={query.id ?? ''} />;
}
