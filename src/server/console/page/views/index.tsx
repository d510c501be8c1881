import type { ComponentType } from 'preact';
import { Empty, Page } from '../components/layout.js';
import { usePlace } from '../context.js';
import type { ViewName } from '../urls.js';
import { BookView } from './book.js';
import { CommandView } from './command.js';
import { DoorView } from './door.js';
import { FollowerView } from './followers.js';
import { HealthView } from './health.js';
import { JobView } from './jobs.js';
import { MarketView } from './market.js';
import { OfferView } from './offer.js';
import { OrderView } from './order.js';
import { PaymentView } from './orders.js';
import { Overview } from './overview.js';
import { PluginsView, TableView } from './plugins.js';
import { PromotionView } from './promotion.js';
import { QuotaView } from './quota.js';
import { SaleView } from './sale.js';
import { CampaignView, SalesView } from './sales.js';
import { SearchView } from './search.js';
import { ShopsView } from './shops.js';
import { UsersView, UserView } from './user.js';

const VIEWS: Record<ViewName, ComponentType<{ id: string }>> = {
  '': Overview,
  sales: SalesView,
  users: UsersView,
  market: MarketView,
  door: DoorView,
  plugins: PluginsView,
  shops: ShopsView,
  health: HealthView,
  search: SearchView,
  sale: SaleView,
  quota: QuotaView,
  campaign: CampaignView,
  promotion: PromotionView,
  order: OrderView,
  payment: PaymentView,
  user: UserView,
  book: BookView,
  offer: OfferView,
  table: TableView,
  handler: ({ id }) => <FollowerView kind="handler" name={id} />,
  webhook: ({ id }) => <FollowerView kind="webhook" name={id} />,
  job: JobView,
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
