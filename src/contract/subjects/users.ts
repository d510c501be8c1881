import { z } from 'zod';
import { type Blame, command, event, list, lookUp, number, reason, text, view } from '../declare.js';
import { limits } from '../limits.js';
import { flag, id, idPrefix, money, name, option } from '../values.js';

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
export const overflow = reason(
  'overflow',
  "A wallet, a sale's stock or takings, or a sum of an asset could pass 2^53-1.",
  { saleId: text.optional(), userId: text.optional(), assetId: text.optional() },
);

/** What an item got when it was granted, and keeps whoever owns it. */
export const traits = {
  kind: text.optional(),
  attributes: z.record(text, z.union([text, z.number(), z.boolean()])).optional(),
};

export const listingView = view('Listing', {
  itemId: text,
  sellerId: text,
  price: number,
  feeBasisPoints: number.optional().describe("The shop's rate when it was listed, if above 0."),
  expiresAt: text.optional(),
  currency: text.optional().describe("The asset that the price is in. The shop's funds if absent."),
  ...traits,
});
export type ListingView = z.output<typeof listingView>;

const userView = view('User', {
  userId: text,
  name: text,
  funds: number.describe('What the user can spend. Funds set aside for holds and offers are not included.'),
  heldFunds: number.describe('Set aside for holds and offers, and not part of `funds`.'),
  frozen: z.boolean(),
  assets: z
    .record(text, number)
    .optional()
    .describe(`What the user can spend of each asset, unless they have more than ${limits.userListItems} kinds.`),
  items: z.array(text).optional().describe('Unless `lists` is false.'),
  listings: z.array(listingView).optional().describe('Unless `lists` is false.'),
});
type User = z.output<typeof userView>;
export type UserSummary = Omit<User, 'items' | 'listings'>;
export type UserView = User & Required<Pick<User, 'items' | 'listings'>>;

const walletChange = z.object({ userId: text, change: number, balance: number, assetId: text.optional() });
export type WalletChange = z.output<typeof walletChange>;
export const wallets = z.array(walletChange);

const wallet = { userId: text, funds: number };
const assetId = id.optional().describe("The shop's funds if absent.");
const ofAsset = { assetId: text.optional() };

export const force = option.describe('Take it even from a frozen user, to confiscate it.');

export const toAnother = ({ fromId, toId }: { fromId: string; toId: string }): Blame =>
  fromId === toId ? ['toId', 'must differ from fromId'] : undefined;

export const users = [
  command('create-user', {
    summary: 'Create a user with a wallet and an empty inventory.',
    scope: 'mint',
    fields: { userId: id, name: name.default(''), funds: money.default(0) },
    accepted: wallet,
    reasons: [userExists],
  }),
  /**
   * A frozen user can receive, but cannot order, confirm, buy, list, offer, give or spend.
   *
   * Freezing first expires what has run out. After `user.updated` it cancels the user's offers, oldest first, and then
   * their listings, by item id. Each of those events has `reason: "user_frozen"` and this command's id.
   *
   * The command itself cancels up to 256. For a user who has more:
   *
   * - The rest follow in short commits, in no promised order and without `metadata`. Meanwhile none can be bought, or
   *   expires.
   * - Unfreezing waits until all are cancelled.
   * - A later step of the same transaction that meets one of the rest, or unfreezes the user, is rejected with
   *   `transaction_too_large`.
   */
  command('update-user', {
    summary: 'Rename, freeze or unfreeze a user. Freezing withdraws their listings and offers.',
    scope: 'manage',
    fields: { userId: id, name: name.optional(), frozen: flag.optional() },
    check: ({ name, frozen }) => ((name ?? frozen) === undefined ? ['name', 'or frozen is required'] : undefined),
    accepted: { userId: text, frozen: z.boolean() },
    reasons: [unknownUser],
  }),
  /**
   * With `assetId`, the result's `funds` is the balance of that asset. `deposit` and `withdraw` change an asset's
   * `supply`, which includes what is set aside.
   *
   * A wallet is full when its `funds` and `heldFunds` together would pass 2^53-1. A deposit, transfer or purchase that
   * would overfill one is rejected with `overflow` and that `userId`. For an asset the bound is on its supply, and the
   * rejection has the `assetId`.
   */
  command('deposit', {
    summary: 'Add funds, or new units of an asset, to a wallet.',
    scope: 'mint',
    fields: { userId: id, amount: money, assetId },
    accepted: { ...wallet, ...ofAsset },
    reasons: [unknownUser, unknownAsset, overflow],
  }),
  command('withdraw', {
    summary: 'Take funds, or units of an asset, out of a wallet and the shop.',
    scope: 'mint',
    fields: { userId: id, amount: money, assetId, force },
    accepted: { ...wallet, ...ofAsset },
    reasons: [unknownUser, userFrozen, unknownAsset, insufficientFunds],
  }),
  command('transfer', {
    summary: "Move funds, or units of an asset, from one user's wallet to another's.",
    scope: 'trade',
    fields: { fromId: id, toId: id, amount: money, assetId },
    check: toAnother,
    accepted: { fromId: text, toId: text, amount: number, funds: number.describe("The sender's balance."), ...ofAsset },
    reasons: [unknownUser, userFrozen, unknownAsset, insufficientFunds, overflow],
  }),

  event('user.created', '`create-user`', { userId: text, name: text, wallets }),
  event('user.updated', '`update-user`', { userId: text, name: text.optional(), frozen: z.boolean().optional() }),
  /**
   * `plugins` gives each plug-in's `name`, personal `fields` and `userFields`, so that you can erase your own copies.
   */
  event('user.erased', '`stockade erase`', {
    userId: text,
    plugins: z.array(z.object({ name: text, fields: z.array(text), userFields: z.array(text) })).optional(),
  }),
  event('funds.deposited', '`deposit`', { userId: text, amount: number, ...ofAsset, wallets }),
  event('funds.withdrawn', '`withdraw`', { userId: text, amount: number, ...ofAsset, wallets }),
  event('funds.transferred', '`transfer`', { fromId: text, toId: text, amount: number, ...ofAsset, wallets }),

  /**
   * It knows only users made with `create-user`: find other buyers with `orders`. It throws `invalid` past 5,000 items
   * and listings, or 4 MiB of listings. Then pass `lists: false`, and read `items` and `listings` in pages.
   */
  lookUp('user', {
    summary: 'Read one user.',
    view: userView,
    options: { lists: flag.default(true).describe('Whether to read `items` and `listings`.') },
  }),
  list('users', {
    summary: 'List the users who have a wallet, in the order of their ids.',
    fields: { prefix: idPrefix.optional().describe('Only those whose ids begin with this.') },
    view: view('ListedUser', userView.omit({ assets: true, items: true, listings: true }).shape),
  }),
];
