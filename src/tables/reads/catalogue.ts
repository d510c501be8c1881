import type { View } from '../../contract/reads.js';
import { pair } from '../../store/ids.js';
import { assets } from '../assets.js';
import { promotions, viewPromotion } from '../promotions.js';
import { quotas, type Seat, seats, viewQuota } from '../quotas.js';
import { campaigns } from '../sales.js';
import { groupAs, reads, rowAs } from './declare.js';

/* What stands beside a shop's sales: its campaigns, quotas, promotions and assets. */

const viewCampaign = ({ campaignId, perUserLimit }: View<'campaign'>) => ({ campaignId, perUserLimit });

export const viewSeat = ({ seat, state, row, orderId }: Seat) => ({
  seat,
  state,
  ...(row !== undefined && { row }),
  ...(orderId !== undefined && { orderId }),
});

export const catalogueReads = reads({
  campaign: rowAs(campaigns, viewCampaign),
  campaigns: groupAs('campaigns', campaigns.indexes.all, viewCampaign),
  quota: rowAs(quotas, viewQuota),
  quotas: groupAs('quotas', quotas.indexes.all, viewQuota),
  seat: (redis, keys, { quotaId, seat }) => rowAs(seats, viewSeat)(redis, keys, pair(quotaId, seat)),
  seats: (redis, keys, query) =>
    groupAs('seats', seats.indexes[query.state ?? 'all'], viewSeat, { by: 'quotaId' })(redis, keys, query),
  promotion: rowAs(promotions, viewPromotion),
  promotions: groupAs('promotions', promotions.indexes.bySale, viewPromotion, { by: 'saleId' }),
  asset: rowAs(assets, (asset) => asset),
  assets: groupAs('assets', assets.indexes.all, (asset) => asset, { short: true }),
});
