import { z } from 'zod';
import { command, event, lookUp, number, reason, text, view } from '../declare.js';
import { flag, id, money, name } from '../values.js';

const userExists = reason('user_exists', 'The user already exists.', { userId: text });
export const unknownUser = reason('unknown_user', 'There is no such user.', { userId: text });
export const insufficientFunds = reason('insufficient_funds', 'The wallet holds too little.', {
  userId: text,
  funds: number,
  required: number,
  assetId: text.optional(),
});
export const userFrozen = reason('user_frozen', 'The user is frozen.', { userId: text });
export const unknownAsset = reason('unknown_asset', 'There is no such asset.', { assetId: text });
export const overflow = reason('overflow', "A wallet, or a sale's stock or takings, could pass 2^53-1.", {
  saleId: text.optional(),
  userId: text.optional(),
});

export const listingView = view('Listing', { itemId: text, sellerId: text, price: number });
export type ListingView = z.output<typeof listingView>;

const userView = view('User', {
  userId: text,
  name: text,
  funds: number.describe('What the user can spend. Funds set aside for holds are not included.'),
  heldFunds: number,
  items: z.array(text).optional().describe('Unless `lists` is false.'),
  listings: z.array(listingView).optional().describe('Unless `lists` is false.'),
});
export type UserView = Required<z.output<typeof userView>>;
export type UserSummary = Omit<UserView, 'items' | 'listings'>;

const walletChange = z.object({ userId: text, change: number, balance: number, assetId: text.optional() });
export type WalletChange = z.output<typeof walletChange>;
export const wallets = z.array(walletChange);

const wallet = { userId: text, funds: number };

export const users = [
  command('create-user', {
    summary: 'Create a user with a wallet and an empty inventory.',
    scope: 'mint',
    fields: { userId: id, name: name.default(''), funds: money.default(0) },
    accepted: wallet,
    reasons: [userExists],
  }),
  command('deposit', {
    summary: 'Add funds to a wallet.',
    scope: 'mint',
    fields: { userId: id, amount: money },
    accepted: wallet,
    reasons: [unknownUser, overflow],
  }),
  command('withdraw', {
    summary: 'Take funds out of a wallet.',
    scope: 'mint',
    fields: { userId: id, amount: money },
    accepted: wallet,
    reasons: [unknownUser, insufficientFunds],
  }),
  command('transfer', {
    summary: "Move funds from one user's wallet to another's.",
    scope: 'trade',
    fields: { fromId: id, toId: id, amount: money },
    check: ({ fromId, toId }) => (fromId === toId ? ['toId', 'must differ from fromId'] : undefined),
    accepted: { fromId: text, toId: text, amount: number, funds: number.describe("The sender's balance.") },
    reasons: [unknownUser, userFrozen, unknownAsset, insufficientFunds, overflow],
  }),

  event('user.created', '`create-user`', { userId: text, name: text, wallets }),
  event('funds.deposited', '`deposit`', { userId: text, amount: number, wallets }),
  event('funds.withdrawn', '`withdraw`', { userId: text, amount: number, wallets }),
  event('funds.transferred', '`transfer`', { fromId: text, toId: text, amount: number, wallets }),

  lookUp('user', {
    summary: 'Read one user.',
    view: userView,
    options: { lists: flag.default(true).describe('Whether to read `items` and `listings`.') },
  }),
];
