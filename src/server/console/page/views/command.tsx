import type { Reader } from '../api.js';
import { Facts, Panel, ThingPage } from '../components/layout.js';
import { Reason, resultFacts } from '../components/record.js';
import { Badge } from '../components/values.js';
import { useRead } from '../context.js';

/** A result does not say what its amounts are in, but its order or offer does. */
async function withCurrency<Facts extends object>(reader: Reader, facts: Facts): Promise<Facts> {
  const { orderId, offerId, results } = facts as { orderId?: string; offerId?: string; results?: object[] };
  if (results) return { ...facts, results: await Promise.all(results.map((step) => withCurrency(reader, step))) };
  const thing = orderId ? await reader.lookUp('order', orderId) : offerId && (await reader.lookUp('offer', offerId));
  return thing ? { ...facts, currency: thing.currency } : facts;
}

export function CommandView({ id }: { id: string }) {
  const polled = useRead(
    [],
    async (reader) => {
      const result = await reader.lookUp('result', id);
      return result && withCurrency(reader, result);
    },
    5_000,
  );
  return (
    <ThingPage
      kind="Command"
      of={polled}
      badge={({ status }) => <Badge>{status}</Badge>}
      missing="There is no result under this id. The command may still be queued, or its result may have been pruned."
    >
      {(result) => (
        <>
          <Panel title="Result">
            <Facts
              of={[
                ['Type', <code>{result.type}</code>],
                ['Reason', result.status === 'rejected' && <Reason of={result} />],
                ...resultFacts(result),
                ['Conflict', result.conflict && 'Another command was sent under this id too, and was dropped.'],
              ]}
            />
          </Panel>
          {'results' in result &&
            result.results.map((step, i) => (
              <Panel key={i} title={`Step ${i}: ${step.type}`}>
                <Facts of={resultFacts(step)} />
              </Panel>
            ))}
        </>
      )}
    </ThingPage>
  );
}
