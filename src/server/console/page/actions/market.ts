import type { View } from '../../../../contract/reads.js';
import type { Fee } from '../../answers.js';
import { commandAction } from './action.js';
import { assetField, type Field, textField } from './fields.js';
import { forceField } from './users.js';

/* Items, listings, offers, assets and the fee. */

type User = View<'user'>;

const expiryField: Field<'expiresAt'> = { name: 'expiresAt', label: 'Expires', kind: 'time', hint: 'Never if empty.' };

export const createAsset = commandAction('create-asset', {
  label: 'New asset',
  title: 'Create an asset',
  about: 'Something that wallets count, such as a second currency.',
  verb: 'Create',
  done: 'The asset was created.',
  fields: [textField('assetId', 'Asset id')],
});

export const setFee = (now?: Fee) =>
  commandAction('set-market-fee', {
    label: 'Set the fee',
    title: "Set the market's fee",
    about: 'Sellers pay it, on the listings and offers that they place from now on.',
    done: 'The fee was set.',
    fields: [
      {
        name: 'basisPoints',
        label: 'Basis points',
        kind: 'count',
        required: true,
        initial: now?.basisPoints,
        hint: 'Hundredths of a percent: 250 is 2.5%.',
      },
      textField('userId', 'Collected by the user', { initial: now?.userId }),
    ],
  });

export const grantItem = ({ userId }: User) =>
  commandAction('grant-item', {
    label: 'Grant an item',
    title: `Grant an item to ${userId}`,
    verb: 'Grant',
    done: 'The item was granted.',
    fixed: { userId },
    fields: [
      textField('itemId', 'Item id'),
      textField('kind', 'Kind', { required: false, hint: 'What buyers can ask for, such as sword.' }),
      { name: 'attributes', label: 'Attributes', kind: 'json', hint: 'As JSON, such as {"level": 3}.' },
    ],
  });

export const revokeItem = (user: User, itemId: string) =>
  commandAction('revoke-item', {
    label: 'Revoke',
    title: `Take ${itemId} from ${user.userId}`,
    done: 'The item was revoked.',
    final: true,
    fixed: { userId: user.userId, itemId },
    fields: [forceField(user)],
  });

export const giveItem = ({ userId }: User, itemId: string) =>
  commandAction('transfer-item', {
    label: 'Give',
    title: `Give away ${itemId} of ${userId}`,
    done: 'The item was given.',
    fixed: { fromId: userId, itemId },
    fields: [textField('toId', 'To the user')],
  });

export const listItem = ({ userId }: User, itemId: string) =>
  commandAction('list-item', {
    label: 'List',
    title: `List ${itemId} of ${userId}`,
    done: 'The item was listed.',
    fixed: { sellerId: userId, itemId },
    fields: [
      { name: 'price', label: 'Price', kind: 'money', required: true, asset: ({ currency }) => currency?.trim() },
      assetField('currency', 'Paid in asset'),
      expiryField,
    ],
  });

export const cancelListing = ({ sellerId, itemId }: View<'market'>) =>
  commandAction('cancel-listing', {
    label: 'Delist',
    title: `Take ${itemId} of ${sellerId} off the market`,
    about: 'It goes back to its seller.',
    done: 'The listing was withdrawn.',
    fixed: { sellerId, itemId },
  });

/** At no more than the price that was shown. */
export const purchase = ({ sellerId, itemId, price, currency }: View<'market'>) =>
  commandAction('purchase-item', {
    label: 'Buy',
    title: `Buy ${itemId} from ${sellerId}`,
    done: 'The item was bought.',
    final: true,
    fixed: { sellerId, itemId, maxPrice: price, currency },
    fields: [textField('buyerId', 'For the user')],
  });

export const placeOffer = ({ assetId, currency }: View<'books'>) =>
  commandAction('place-offer', {
    label: 'Place an offer',
    title: `Place an offer for ${assetId}${currency ? `, in ${currency}` : ''}`,
    about: 'It trades at once as far as it can, and the rest waits in the book.',
    verb: 'Place the offer',
    done: 'The offer was placed.',
    leadsTo: (_, commandId) => ['offer', commandId],
    fixed: { assetId, currency },
    fields: [
      textField('userId', 'User id'),
      { name: 'side', label: 'To', kind: 'choice', options: { buy: 'Buy', sell: 'Sell' } },
      { name: 'quantity', label: 'Units', kind: 'count', required: true },
      { name: 'price', label: 'Price of one', kind: 'money', required: true, asset: () => currency },
      expiryField,
    ],
  });

export const cancelOffer = ({ offerId }: View<'offer'>) =>
  commandAction('cancel-offer', {
    label: 'Cancel offer',
    title: `Cancel the offer ${offerId}`,
    verb: 'Cancel the offer',
    done: 'The offer was cancelled.',
    final: true,
    fixed: { offerId },
  });
