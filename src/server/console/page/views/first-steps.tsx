import type { View } from '../../../../contract/reads.js';
import { Act } from '../actions/actions.js';
import { placeOrder, termsOfOrder } from '../actions/orders.js';
import { createSale } from '../actions/sales.js';
import { createUser } from '../actions/users.js';
import { Panel } from '../components/layout.js';
import { Link } from '../components/values.js';
import { useRead, useShop } from '../context.js';
import { ROOT } from '../urls.js';

type Sale = View<'sale'>;

/** A shop with more sales than this needs no guide. */
const FEW_SALES = 3;

/** The shops that are known to be past their first steps. */
const established = new Set<string>();

/** The sales of a shop that has a few of them, and has never had an order. */
export function useUnorderedSales(): Sale[] {
  const { name } = useShop();
  const { data = [] } = useRead([], async (reader) => {
    if (established.has(name)) return [];
    const { items, cursor } = await reader.list('sales', { limit: FEW_SALES });
    const hasOrders = async ({ saleId }: Sale) => (await reader.list('orders', { saleId, limit: 1 })).items.length > 0;
    if (cursor || (await Promise.all(items.map(hasOrders))).includes(true)) established.add(name);
    return established.has(name) ? [] : items.filter(({ cancelledAt }) => !cancelledAt);
  });
  return data;
}

const inShell = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

function Example({ sale }: { sale: Sale }) {
  const url = new URL(`${ROOT}../v1/shops/${useShop().name}/commands/place-order`, location.href);
  const order = { id: 'order-1', userId: 'ada', lines: [{ saleId: sale.saleId, quantity: 1 }], ...termsOfOrder(sale) };
  const lines = [
    `curl ${inShell(url.href)}`,
    `-H "Authorization: Bearer $STOCKADE_API_KEY" -H 'Content-Type: application/json'`,
    `-d ${inShell(JSON.stringify({ ...order, voucher: sale.needsVoucher && 'YOUR-VOUCHER' }))}`,
  ];
  return <pre>{lines.join(' \\\n  ')}</pre>;
}

/** Leads from an empty shop to its first order. */
export function FirstSteps({ sale }: { sale?: Sale }) {
  const { session } = useShop();
  return (
    <Panel title={sale ? 'On to the first order' : 'This shop is empty'}>
      <ol class="steps">
        <li>
          <strong>Create a sale</strong>
          {sale ? (
            <p>
              Done: <Link to="sale" id={sale.saleId} />.
            </p>
          ) : (
            <p>
              {createSale.allowed(session)
                ? 'It needs only an id and some stock.'
                : 'Log in with a key that has the scope manage, or send create-sale.'}
            </p>
          )}
          <Act on={!sale && createSale} primary />
        </li>
        {sale?.payment === 'wallet' && (
          <li>
            <strong>Create a buyer</strong>
            <p>This sale is paid from a wallet, so its buyer must be a user who has the funds.</p>
            <Act on={createUser} />
          </li>
        )}
        <li>
          <strong>Place an order</strong>
          <p>
            Here, or with <code>place-order</code> from your back end.
          </p>
          <Act on={sale && placeOrder(sale)} primary />
          {sale && <Example sale={sale} />}
        </li>
        <li>
          <strong>Watch it here</strong>
          <p>
            The overview has live figures. To see a whole drop, run <code>stockade demo</code>.
          </p>
        </li>
      </ol>
    </Panel>
  );
}
