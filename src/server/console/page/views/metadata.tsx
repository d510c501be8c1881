import type { Action } from '../actions/action.js';
import { Act } from '../actions/actions.js';
import { Empty, Facts, Panel } from '../components/layout.js';
import { Text } from '../components/values.js';
import { useShop } from '../context.js';

/** `note` adds to it, if the key may. */
export function Metadata({ of, note }: { of?: Record<string, string> | null; note: Action | false }) {
  const { session } = useShop();
  if (!of && !(note && note.allowed(session))) return null;
  return (
    <Panel title="Metadata" tools={<Act on={note} />}>
      {of ? (
        <Facts of={Object.entries(of).map(([name, value]) => [name, <Text key={name}>{value}</Text>])} />
      ) : (
        <Empty>None.</Empty>
      )}
    </Panel>
  );
}
