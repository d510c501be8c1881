import type { View } from '../../../../contract/reads.js';
import { commandAction } from './action.js';
import { capField, linesField, pauseWording, windowFields } from './sales.js';

type Promotion = View<'promotion'>;

const terms = (now?: Promotion) => [
  capField('maxUses', 'Uses in all', now?.maxUses),
  capField('usesPerCode', 'Uses per voucher', now?.usesPerCode),
  capField('perUserLimit', 'Uses per user', now?.perUserLimit),
  ...windowFields(now),
];

export const createPromotion = ({ saleId, currency }: View<'sale'>) =>
  commandAction('create-promotion', {
    label: 'New promotion',
    title: `Create a promotion for ${saleId}`,
    about: 'Without a discount, its vouchers only open a sale that needs one.',
    verb: 'Create',
    done: 'The promotion was created.',
    leadsTo: ({ promotionId }) => ['promotion', promotionId as string],
    fixed: { saleIds: [saleId] },
    fields: [
      { name: 'promotionId', label: 'Promotion id', kind: 'text', required: true },
      { name: 'percentOff', label: 'Percent off', kind: 'count' },
      { name: 'amountOff', label: 'Or an amount off', kind: 'money', asset: () => currency },
      ...terms(),
    ],
  });

export const editPromotion = (promotion: Promotion) =>
  commandAction('update-promotion', {
    label: 'Edit',
    title: `Edit the promotion ${promotion.promotionId}`,
    verb: 'Save',
    done: 'The promotion was changed.',
    edits: true,
    fixed: { promotionId: promotion.promotionId },
    fields: terms(promotion),
  });

export const pausePromotion = ({ promotionId, paused }: Promotion) =>
  commandAction('update-promotion', {
    ...pauseWording(`the promotion ${promotionId}`, paused),
    about: paused ? 'Its vouchers are taken again.' : 'Orders with its vouchers are rejected.',
    fixed: { promotionId, paused: !paused },
  });

export const addVouchers = ({ promotionId }: Promotion) =>
  commandAction('add-vouchers', {
    label: 'Add vouchers',
    title: `Add vouchers to ${promotionId}`,
    about: 'Keep your own copy: no page shows them again.',
    done: 'The vouchers were added.',
    fixed: { promotionId },
    fields: [linesField('codes', 'Vouchers')],
  });
