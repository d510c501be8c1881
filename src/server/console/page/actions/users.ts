import type { View } from '../../../../contract/reads.js';
import { commandAction } from './action.js';

type User = Pick<View<'user'>, 'userId' | 'frozen'>;

export function freeze({ userId, frozen }: User) {
  const label = frozen ? 'Unfreeze' : 'Freeze';
  return commandAction('update-user', {
    label,
    title: `${label} ${userId}`,
    about: frozen
      ? 'They can order and trade again.'
      : 'They cannot order, trade or give until unfrozen. Their listings and offers are withdrawn for good.',
    done: frozen ? 'The user was unfrozen.' : 'The user was frozen.',
    fixed: { userId, frozen: !frozen },
  });
}

export const deposit = ({ userId }: User) =>
  commandAction('deposit', {
    label: 'Deposit',
    title: `Deposit to the wallet of ${userId}`,
    done: 'The deposit was made.',
    fixed: { userId },
    fields: [
      { name: 'amount', label: 'Amount', kind: 'money', required: true, asset: ({ assetId }) => assetId?.trim() },
      { name: 'assetId', label: 'Asset', kind: 'text', hint: "The shop's funds if empty." },
    ],
  });

export const cancelOffer = ({ offerId }: View<'offer'>) =>
  commandAction('cancel-offer', {
    label: 'Cancel offer',
    title: `Cancel the offer ${offerId}`,
    about: 'It leaves the book, and what it has set aside goes back to its user.',
    verb: 'Cancel the offer',
    done: 'The offer was cancelled.',
    final: true,
    fixed: { offerId },
  });
