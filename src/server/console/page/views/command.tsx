import type { Rejection } from '../../answers.js';
import type { ApiError, Reader } from '../api.js';
import { Facts, Panel, ThingPage } from '../components/layout.js';
import { Reason, resultFacts, stepsIn } from '../components/record.js';
import { Badge, Link, Time } from '../components/values.js';
import { useRead } from '../context.js';

/** A result does not say what its amounts are in, but its order or offer does. */
async function withCurrency<Facts extends object>(reader: Reader, facts: Facts): Promise<Facts> {
  const { orderId, offerId } = facts as { orderId?: unknown; offerId?: unknown };
  const steps = stepsIn(facts);
  if (steps) return { ...facts, results: await Promise.all(steps.map((step) => withCurrency(reader, step))) };
  const [kind, id] = orderId ? (['order', orderId] as const) : (['offer', offerId] as const);
  if (typeof id !== 'string' || 'currency' in facts) return facts;
  const thing = await reader.lookUp(kind, id).catch((error: ApiError) => {
    // A plug-in's fact of such a name need not be an id.
    if (error.code !== 'invalid') throw error;
  });
  return thing ? { ...facts, currency: thing.currency } : facts;
}

export function CommandView({ id }: { id: string }) {
  const polled = useRead(
    [],
    async (reader) => {
      const result = await reader.lookUp('result', id);
      const isRejected = result?.status === 'rejected';
      const { found: kept } = isRejected ? await reader.get<{ found?: Rejection }>('rejection', { id }) : {};
      return result && { result: await withCurrency(reader, result), kept };
    },
    5_000,
  );
  return (
    <ThingPage
      kind="Command"
      of={polled}
      badge={({ result }) => <Badge>{result.status}</Badge>}
      missing="There is no result under this id. The command may still be queued, or its result may have been pruned."
    >
      {({ result, kept }) => (
        <>
          <Panel title="Result">
            <Facts
              of={[
                ['Type', <code>{result.type}</code>],
                ['Reason', result.status === 'rejected' && <Reason of={result} />],
                ['Sent for', kept?.userId && <Link to="user" id={kept.userId} />],
                ['Rejected', kept && <Time at={kept.at} relative />],
                ...resultFacts(result),
                ['Conflict', result.conflict && 'Another command was sent under this id too, and was dropped.'],
              ]}
            />
          </Panel>
          {stepsIn(result)?.map((step, i) => (
            <Panel key={i} title={`Step ${i}: ${step.type}`}>
              <Facts of={resultFacts(step)} />
            </Panel>
          ))}
        </>
      )}
    </ThingPage>
  );
}
