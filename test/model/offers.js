import { change, hasPassed, no, sum } from './helpers.js';
import { alreadyExpired } from './items.js';
import { frozen, noAsset, noUser, pay, paySeller, tooPoor } from './wallets.js';

const MOST_TRADES = 500;

export const offerView = (offer) => ({ ...offer, commandId: undefined });

/** Oldest first. */
export const openOffers = (shop, userId) =>
  shop
    .offersIn('open')
    .filter((offer) => userId === undefined || offer.userId === userId)
    .sort((a, b) => a.sequence - b.sequence);

/** How much, and of what. */
export const setAside = ({ side, remaining, price, assetId, currency }) =>
  side === 'buy' ? [remaining * price, currency] : [remaining, assetId];

/** One side of a book, best first. */
const resting = (shop, { assetId, currency }, side) =>
  shop
    .offersIn('open')
    .filter((offer) => offer.assetId === assetId && offer.currency === currency && offer.side === side)
    .filter((offer) => !hasPassed(shop, offer.expiresAt))
    .sort((a, b) => (side === 'buy' ? b.price - a.price : a.price - b.price) || a.sequence - b.sequence);

const status = ({ offerId, state, filled, remaining }) => ({ offerId, offerState: state, filled, remaining });

export function closeOffer(shop, offer, state, reason) {
  const closed = change(shop.offers, offer.offerId, { state, remaining: 0, updatedAt: shop.now });
  const wallets = [pay(shop, offer.userId, ...setAside(offer))];
  shop.emit(`offer.${state}`, { offer: offerView(closed), reason, wallets });
  return closed;
}

function fill(shop, { offerId, filled, remaining }, quantity) {
  const state = quantity === remaining ? 'filled' : 'open';
  const counts = { filled: filled + quantity, remaining: remaining - quantity };
  return change(shop.offers, offerId, { state, ...counts, updatedAt: shop.now });
}

function trade(shop, taker, maker) {
  const { assetId, currency, price } = maker;
  const quantity = Math.min(taker.remaining, maker.remaining);
  const [bid, ask] = taker.side === 'buy' ? [taker, maker] : [maker, taker];
  const bought = [pay(shop, bid.userId, quantity, assetId)];
  if (bid.price > price) bought.push(pay(shop, bid.userId, (bid.price - price) * quantity, currency));
  const { fee, wallets } = paySeller(shop, ask.userId, price * quantity, ask.feeBasisPoints, currency);
  fill(shop, taker, quantity);
  return shop.emit('offer.traded', {
    assetId,
    currency,
    price,
    quantity,
    fee,
    buyerId: bid.userId,
    sellerId: ask.userId,
    takerOfferId: taker.offerId,
    offer: offerView(fill(shop, maker, quantity)),
    wallets: [...bought, ...wallets],
  });
}

export const offerRules = {
  'place-offer'(shop, { id, offerId = id, userId, side, assetId, currency, price, quantity, expiresAt, immediate }) {
    const placed = {
      ...{ offerId, userId, side, assetId, currency, price, quantity, expiresAt },
      ...{ state: 'open', filled: 0, remaining: quantity, feeBasisPoints: shop.fee.basisPoints },
      ...{ sequence: shop.offers.size + 1, createdAt: shop.now, updatedAt: shop.now, commandId: id },
    };
    const [needed, of] = setAside(placed);
    const rejection =
      noUser(shop, userId) ??
      frozen(shop, userId) ??
      noAsset(shop, assetId) ??
      noAsset(shop, currency) ??
      (shop.offers.has(offerId) ? no('offer_exists', { offerId }) : undefined) ??
      alreadyExpired(shop, expiresAt) ??
      tooPoor(shop, userId, needed, of);
    if (rejection) return rejection;
    shop.offers.set(offerId, placed);
    shop.emit('offer.placed', { offer: offerView(placed), wallets: [pay(shop, userId, -needed, of)] });

    const current = () => shop.offers.get(offerId);
    const trades = [];
    for (const maker of resting(shop, placed, side === 'buy' ? 'sell' : 'buy')) {
      if (current().state !== 'open' || (side === 'buy' ? maker.price > price : maker.price < price)) break;
      if (shop.trades === MOST_TRADES) closeOffer(shop, current(), 'cancelled', 'trade_limit');
      else if (maker.userId === userId) return no('own_offer', { offerId: maker.offerId });
      else {
        trades.push(trade(shop, current(), maker));
        shop.trades++;
      }
    }
    if (immediate && current().state === 'open') closeOffer(shop, current(), 'cancelled', 'immediate');
    const total = sum(trades, (each) => each.price * each.quantity);
    return { ...status(current()), total, fee: sum(trades, ({ fee }) => fee) };
  },

  'cancel-offer'(shop, { offerId }) {
    const offer = shop.offers.get(offerId);
    if (!offer) return no('unknown_offer', { offerId });
    const offerState = offer.state === 'open' && hasPassed(shop, offer.expiresAt) ? 'expired' : offer.state;
    if (offerState !== 'open') return no('offer_closed', { offerId, offerState });
    return status(closeOffer(shop, offer, 'cancelled'));
  },
};

export function bookView(shop, book) {
  const levels = (side) => {
    const offers = resting(shop, book, side);
    return [...new Set(offers.map(({ price }) => price))].map((price) => ({
      price,
      quantity: sum(offers, (offer) => (offer.price === price ? offer.remaining : 0)),
    }));
  };
  return { bids: levels('buy'), asks: levels('sell') };
}
