import { auditShop } from '../../src/operations/audit/index.js';
import { openBareShop } from './bare-shop.js';
import { allEvents, redisNow } from './commerce.js';

export const asset = (assetId) => ({ type: 'create-asset', assetId });
export const deposit = (userId, amount, assetId = undefined) => ({ type: 'deposit', userId, amount, assetId });
export const fee = (basisPoints, userId) => ({ type: 'set-market-fee', basisPoints, userId });
export const freeze = (userId, frozen = true) => ({ type: 'update-user', userId, frozen });
export const cancelOffer = (offerId) => ({ type: 'cancel-offer', offerId });
export const together = (...commands) => ({ type: 'transaction', commands });

const offerTo = (side) => (userId, quantity, price, more) => ({
  type: 'place-offer',
  ...{ userId, side, assetId: 'wood', quantity, price, ...more },
});
export const [bid, ask] = [offerTo('buy'), offerTo('sell')];

/** A bare shop with the asset of `bid` and `ask`, after some more commands. */
export async function openEconomy(commands) {
  const shop = await openBareShop();
  await shop.given([asset('wood'), ...commands]);
  return shop;
}

export const expectSound = async (shop) => expect((await auditShop(shop.target, shop.name)).problems).toEqual([]);

/** The results of some commands that must be accepted, and the events that came with them. */
export async function watch(shop, commands) {
  const { cursor } = (await allEvents(shop.client)).at(-1);
  return { results: await shop.given(commands), events: await allEvents(shop.client, cursor) };
}

/**
 * Places things that expire together, as soon as the machine allows, and gives that time. `commandsAt` makes the steps
 * of a transaction, so a try that comes too late leaves nothing behind.
 */
export async function placeExpiring(shop, commandsAt, id = 'placing') {
  for (let leadMs = 50; ; leadMs *= 2) {
    const expiresAt = new Date((await redisNow(shop.redis)) + leadMs).toISOString();
    const [result] = await shop.run([{ ...together(...commandsAt(expiresAt)), id: `${id}-${leadMs}` }]);
    if (result.reason === 'already_expired') continue;
    expect(result).toMatchObject({ status: 'accepted' });
    return { expiresAt, commandId: result.id };
  }
}
