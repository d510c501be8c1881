import type { View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { addVouchers, editPromotion, pausePromotion, removeVouchers } from '../actions/promotions.js';
import { type Fact, Facts, Panel, ThingPage } from '../components/layout.js';
import { Badge, Link, Money, Several, Time } from '../components/values.js';
import { useRead, useShop } from '../context.js';
import { number } from '../format.js';
import { promotionState } from '../states.js';

type Promotion = View<'promotion'>;

export function Discount({ of: { percentOff, amountOff }, currency }: { of: Promotion; currency?: string }) {
  return amountOff === null ? <>{percentOff ?? 0}%</> : <Money amount={amountOff} asset={currency} />;
}

export const usesOf = ({ uses, maxUses }: Promotion) => number(uses) + (maxUses ? ` of ${number(maxUses)}` : '');

export const windowFacts = ({ startsAt, endsAt }: Pick<Promotion, 'startsAt' | 'endsAt'>): Fact[] => [
  ['Starts', startsAt ? <Time at={startsAt} relative /> : 'At once'],
  ['Ends', endsAt ? <Time at={endsAt} relative /> : 'Never'],
];

export function PromotionView({ id }: { id: string }) {
  const { nowMs } = useShop().status;
  const polled = useRead([], async (reader) => {
    const promotion = await reader.lookUp('promotion', id);
    return promotion && { ...promotion, currency: (await reader.lookUp('sale', promotion.saleIds[0]!))?.currency };
  });
  return (
    <ThingPage
      kind="Promotion"
      of={polled}
      badge={(promotion) => <Badge>{promotionState(promotion, nowMs)}</Badge>}
      actions={(promotion) => (
        <>
          <Act on={pausePromotion(promotion)} />
          <Act on={editPromotion(promotion)} />
          <Act on={removeVouchers(promotion)} />
          <Act on={addVouchers(promotion)} primary />
        </>
      )}
    >
      {(promotion) => (
        <>
          <Facts
            figures
            of={[
              ['Off each unit', <Discount of={promotion} currency={promotion.currency} />],
              ['Uses', usesOf(promotion)],
              ['Vouchers', number(promotion.vouchers)],
            ]}
          />
          <Panel title="Terms">
            <Facts
              of={[
                [
                  'Sales',
                  <Several>
                    {promotion.saleIds.map((saleId) => (
                      <Link to="sale" id={saleId} />
                    ))}
                  </Several>,
                ],
                ...windowFacts(promotion),
                ['Uses per voucher', promotion.usesPerCode ?? 'No limit'],
                ['Uses per user', promotion.perUserLimit ?? 'No limit'],
                ['Units of one order', promotion.maxUnits ?? 'All'],
              ]}
            />
          </Panel>
        </>
      )}
    </ThingPage>
  );
}
