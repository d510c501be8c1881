import { Act } from '../actions/actions.js';
import { cancelOffer } from '../actions/market.js';
import { Columns, Facts, Panel, ThingPage } from '../components/layout.js';
import { Badge, Link, Money, Time } from '../components/values.js';
import { useRead, useShop } from '../context.js';
import { number } from '../format.js';
import { offerState } from '../states.js';
import { History } from './history.js';

export function OfferView({ id }: { id: string }) {
  const { nowMs } = useShop().status;
  const polled = useRead([], (reader) => reader.lookUp('offer', id));
  return (
    <ThingPage
      kind="Offer"
      of={polled}
      badge={(offer) => <Badge>{offerState(offer, nowMs)}</Badge>}
      actions={(offer) => <Act on={offerState(offer, nowMs) === 'open' && cancelOffer(offer)} />}
    >
      {({ userId, side, assetId, currency, createdAt, expiresAt, ...offer }) => (
        <>
          <Facts
            figures
            of={[
              [`To ${side}`, <Money amount={offer.quantity} asset={assetId} />],
              ['Price of one', <Money amount={offer.price} asset={currency} />],
              ['Filled', number(offer.filled)],
              ['Waiting', number(offer.remaining)],
            ]}
          />
          <Columns
            side={
              <Panel title="Details">
                <Facts
                  of={[
                    ['User', <Link to="user" id={userId} />],
                    ['Book', <Link to="book" id={assetId} params={{ currency }} />],
                    [
                      'Fee',
                      side === 'sell' ? `${offer.feeBasisPoints / 100}% of each trade` : 'None: sellers pay the fees',
                    ],
                    ['Placed', <Time at={createdAt} />],
                    ['Expires', expiresAt && <Time at={expiresAt} relative />],
                  ]}
                />
              </Panel>
            }
          >
            <Panel title="Timeline">
              <History
                userId={userId}
                since={createdAt}
                keep={(event) =>
                  ('offer' in event && event.offer.offerId === id) ||
                  ('takerOfferId' in event && event.takerOfferId === id)
                }
              />
            </Panel>
          </Columns>
        </>
      )}
    </ThingPage>
  );
}
