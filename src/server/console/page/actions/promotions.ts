import type { View } from '../../../../contract/reads.js';
import { commandAction } from './action.js';
import { linesFields } from './fields.js';
import { capField, pauseWording, windowFields } from './sales.js';

type Promotion = View<'promotion'>;

const terms = (now?: Promotion) => [
  capField('maxUses', 'Uses in all', now?.maxUses),
  capField('usesPerCode', 'Uses per voucher', now?.usesPerCode),
  capField('perUserLimit', 'Uses per user', now?.perUserLimit),
  capField('maxUnits', 'Units of one order', now?.maxUnits),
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
    fields: [
      { name: 'promotionId', label: 'Promotion id', kind: 'text', required: true },
      {
        name: 'saleIds',
        label: 'Other sales',
        kind: 'list',
        hint: 'Their ids, with commas between. Its vouchers are good for these too.',
      },
      { name: 'percentOff', label: 'Percent off', kind: 'count' },
      {
        name: 'amountOff',
        label: 'Amount off',
        kind: 'money',
        hint: 'In place of a percentage.',
        asset: () => currency,
      },
      ...terms(),
    ],
    derive: ({ saleIds = [] }) => ({ saleIds: [...new Set([saleId, ...(saleIds as string[])])] }),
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
    fields: linesFields('codes', 'Vouchers', 'voucher'),
  });

export const removeVouchers = ({ promotionId, vouchers }: Promotion) =>
  vouchers > 0 &&
  commandAction('remove-vouchers', {
    label: 'Remove vouchers',
    title: `Remove vouchers from ${promotionId}`,
    about: 'Orders that have used one keep their prices.',
    done: 'The vouchers were removed.',
    fixed: { promotionId },
    fields: linesFields('codes', 'Vouchers', 'voucher'),
  });
