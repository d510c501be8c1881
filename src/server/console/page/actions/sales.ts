import type { View } from '../../../../contract/reads.js';
import { commandAction, randomText } from './action.js';
import { type Field, linesFields, noteFields, noteOf, type Texts } from './fields.js';

type Sale = View<'sale'>;

export function windowFields(now?: Pick<Sale, 'startsAt' | 'endsAt'>): Field<'startsAt' | 'endsAt'>[] {
  return [
    { name: 'startsAt', label: 'Starts', kind: 'time', initial: now?.startsAt, hint: 'At once if empty.' },
    { name: 'endsAt', label: 'Ends', kind: 'time', initial: now?.endsAt, hint: 'Never if empty.' },
  ];
}

export function capField<Name extends string>(name: Name, label: string, initial?: number | null): Field<Name> {
  return { name, label, kind: 'count', initial, hint: 'No limit if empty.' };
}

export const deltaField: Field<'delta'> = {
  name: 'delta',
  label: 'Units to add',
  kind: 'delta',
  required: true,
  hint: 'A negative number removes available units.',
};

export const PAYMENTS = { wallet: "From the buyer's wallet", external: 'Taken elsewhere' };

const paidFromWallet = ({ price, payment }: Texts) => !!price?.trim() && payment === 'wallet';

export const createCampaign = commandAction('create-campaign', {
  label: 'New campaign',
  title: 'Create a campaign',
  about: 'A limit per user that several sales share. Name it when you create each sale.',
  verb: 'Create',
  done: 'The campaign was created.',
  leadsTo: ({ campaignId }) => ['campaign', campaignId as string],
  fields: [
    { name: 'campaignId', label: 'Campaign id', kind: 'text', required: true },
    { name: 'perUserLimit', label: 'Units per user', kind: 'count', required: true },
  ],
});

export const editCampaign = ({ campaignId, perUserLimit }: View<'campaign'>) =>
  commandAction('update-campaign', {
    label: 'Edit',
    title: `Edit the campaign ${campaignId}`,
    about: 'Orders that were placed stay, and count against the new limit.',
    verb: 'Save',
    done: 'The campaign was changed.',
    edits: true,
    fixed: { campaignId },
    fields: [{ name: 'perUserLimit', label: 'Units per user', kind: 'count', required: true, initial: perUserLimit }],
  });

export const createSale = commandAction('create-sale', {
  label: 'New sale',
  title: 'Create a sale',
  verb: 'Create',
  done: 'The sale was created.',
  leadsTo: ({ saleId }) => ['sale', saleId as string],
  fields: [
    { name: 'saleId', label: 'Sale id', kind: 'text', required: true },
    {
      name: 'kind',
      label: 'Sells',
      kind: 'choice',
      options: { counted: 'Counted units', codes: 'Codes, added afterwards' },
    },
    {
      name: 'stock',
      label: 'Stock',
      kind: 'count',
      hint: 'May be empty if it has quotas.',
      when: ({ kind }) => kind === 'counted',
      check: ({ stock, quotaIds }) =>
        (stock ?? quotaIds) === undefined ? 'is required unless it has quotas' : undefined,
    },
    { name: 'quotaIds', label: 'Quotas', kind: 'list', hint: 'Their ids, with commas between.' },
    {
      name: 'price',
      label: 'Price',
      kind: 'money',
      hint: 'Free if empty.',
      asset: (texts) => (paidFromWallet(texts) ? texts.currency?.trim() : undefined),
    },
    { name: 'payment', label: 'Payment', kind: 'choice', options: PAYMENTS },
    {
      name: 'currency',
      label: 'Paid in asset',
      kind: 'text',
      hint: "The shop's funds if empty.",
      when: paidFromWallet,
    },
    capField('perUserLimit', 'Units per user'),
    { name: 'campaignId', label: 'Campaign', kind: 'text', hint: 'The id of one whose limit it shares.' },
    ...windowFields(),
    { name: 'paused', label: 'Start paused', kind: 'flag' },
    { name: 'raffle', label: 'A raffle: orders wait for the draw', kind: 'flag' },
    {
      name: 'seedHash',
      label: 'Hash of the seed',
      kind: 'text',
      hint: 'A SHA-256 to publish. Only its seed can then draw the raffle. Any seed can if empty.',
      when: ({ raffle }) => raffle !== '',
    },
    { name: 'needsVoucher', label: 'Only with a voucher', kind: 'flag' },
  ],
  derive: ({ price }) => (price === undefined ? { payment: undefined } : {}),
});

export const editSale = (sale: Sale) =>
  commandAction('update-sale', {
    label: 'Edit',
    title: `Edit ${sale.saleId}`,
    about: 'A new price or limit is for later orders only.',
    verb: 'Save',
    done: 'The sale was changed.',
    edits: true,
    fixed: { saleId: sale.saleId },
    fields: [
      {
        name: 'price',
        label: 'Price',
        kind: 'money',
        required: true,
        initial: sale.price,
        asset: () => sale.currency,
        when: () => sale.payment !== null,
      },
      capField('perUserLimit', 'Units per user', sale.perUserLimit),
      ...windowFields(sale),
    ],
  });

export const noteOnSale = ({ saleId }: Sale) =>
  commandAction('update-sale', {
    label: 'Add a note',
    title: `Add a note to the sale ${saleId}`,
    done: 'The note was added.',
    fixed: { saleId },
    fields: noteFields(true),
    derive: noteOf,
  });

/** For a sale or a promotion. */
export function pauseWording(id: string, paused: boolean) {
  const label = paused ? 'Resume' : 'Pause';
  return { label, title: `${label} ${id}`, done: paused ? 'Resumed.' : 'Paused.' };
}

export const pauseSale = ({ saleId, paused }: Sale) =>
  commandAction('update-sale', {
    ...pauseWording(saleId, paused),
    about: paused
      ? 'It takes orders again, within its window.'
      : 'New orders are rejected. Holds can still be confirmed, and whoever is waiting is still served and charged when units come free.',
    fixed: { saleId, paused: !paused },
  });

export function restock({ saleId, kind, ownStock }: Sale) {
  const wording = { label: 'Restock', title: `Restock ${saleId}`, done: 'The stock was changed.', fixed: { saleId } };
  if (kind === 'codes') {
    const about = 'No page shows a code again until it is issued.';
    return commandAction('add-codes', { ...wording, about, fields: linesFields('codes', 'Codes', 'code') });
  }
  return ownStock !== false && commandAction('adjust-stock', { ...wording, fields: [deltaField] });
}

export const removeCodes = ({ saleId, kind, stock, sold }: Sale) =>
  kind === 'codes' &&
  stock > sold &&
  commandAction('remove-codes', {
    label: 'Remove codes',
    title: `Remove codes from ${saleId}`,
    about: 'Only codes that are not issued can be removed.',
    done: 'The codes were removed.',
    fixed: { saleId },
    fields: linesFields('codes', 'Codes', 'code'),
  });

export const drawRaffle = ({ saleId, seedHash }: Sale) =>
  commandAction('draw-raffle', {
    label: 'Draw',
    title: `Draw the raffle ${saleId}`,
    about: 'The winners get holds, and the rest become the waiting list.',
    done: 'The raffle was drawn.',
    final: true,
    fixed: { saleId },
    fields: [
      {
        name: 'seed',
        label: 'Seed',
        kind: 'text',
        required: true,
        initial: seedHash ? undefined : randomText(),
        hint: seedHash
          ? `The raffle is committed to the seed whose SHA-256 is ${seedHash}.`
          : 'This random text, or any that no entrant could know. Publish it, and anyone can check the draw.',
      },
    ],
  });

export const cancelSale = ({ saleId }: Sale) =>
  commandAction('cancel-sale', {
    label: 'Cancel sale',
    title: `Cancel the sale ${saleId}`,
    about: 'It takes no more orders, and ends those that it has.',
    verb: 'Cancel the sale',
    done: 'The sale was cancelled.',
    final: true,
    fixed: { saleId },
    fields: [{ name: '_id', label: 'Sale id', kind: 'text', hint: 'Type it to confirm.', mustBe: saleId }],
  });
