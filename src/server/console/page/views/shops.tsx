import type { Page as Found } from '../../../../contract/reads.js';
import type { ShopView } from '../../../../contract/shops.js';
import { Act } from '../actions/actions.js';
import { addShop, removeShop } from '../actions/shops.js';
import { Page, Panel } from '../components/layout.js';
import { List, TextFilter } from '../components/list.js';
import { Badge } from '../components/values.js';
import { usePlace, useShop } from '../context.js';
import { counted } from '../format.js';
import { withParams } from '../urls.js';

type Listed = Pick<ShopView, 'name'> & Partial<ShopView>;

export function ShopsView() {
  const { shops, isMain } = useShop().session;
  const wanted = usePlace().query.contains?.trim().toLowerCase();
  /** Only the main key may list shops. Another knows just those that it opens. */
  function opened({ cursor = '', limit }: { cursor?: string; limit: number }): Promise<Found<Listed>> {
    const rest = shops.filter((name) => name > cursor).sort();
    const items = rest.slice(0, limit).map((name) => ({ name }));
    return Promise.resolve({ items, cursor: rest.length > limit ? items.at(-1)!.name : null });
  }
  return (
    <Page title="Shops" actions={<Act on={addShop} primary />}>
      <Panel
        title={`This service has ${counted(shops.length, 'shop')}`}
        tools={<TextFilter label="Name contains" name="contains" list="shops" />}
      >
        <List<Listed>
          name="shops"
          filters={[wanted]}
          everyMs={10_000}
          read={(reader) => (isMain ? (paging) => reader.shopList(paging) : opened)}
          keep={wanted ? ({ name }) => name.toLowerCase().includes(wanted) : undefined}
          keyOf={({ name }) => name}
          empty="No shop matches."
          columns={[
            [
              'Shop',
              ({ name, state }) => (
                <>
                  {shops.includes(name) ? <a href={withParams('', { shop: name })}>{name}</a> : name}{' '}
                  {state === 'removing' && <Badge>removing</Badge>}
                  {state === 'named' && <div class="about">Named in STOCKADE_SHOPS</div>}
                </>
              ),
            ],
            ['Actions', ({ name }) => <Act on={removeShop(name)} />, 'buttons'],
          ]}
        />
      </Panel>
    </Page>
  );
}
