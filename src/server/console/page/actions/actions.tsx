import { useEffect, useState } from 'preact/hooks';
import { Link } from '../components/values.js';
import { useShop } from '../context.js';
import type { Action } from './action.js';
import { ActionForm, isRepeatedClick } from './form.js';
import type { Done } from './use-form.js';

const SAY_FOR_MS = 10_000;

let openings = 0;

/** The open form lives above the views, so that it outlasts a button that a refresh takes away. */
export function useActions(place: string) {
  const [open, setOpen] = useState<{ action: Action; place: string; serial: number }>();
  useEffect(() => setOpen((was) => (was?.place === place ? was : undefined)), [place]);
  return {
    action: open?.place === place ? open.action : undefined,
    serial: open?.serial,
    begin: (action: Action) => setOpen({ action, place, serial: openings++ }),
    // A dialog tells late that it has closed, by when the next may be open.
    end: () => setOpen((was) => (was === open ? undefined : was)),
  };
}

export function Actions({ action, serial, end }: ReturnType<typeof useActions>) {
  const [done, setDone] = useState<Done>();
  useEffect(() => {
    const timer = setTimeout(setDone, SAY_FOR_MS, undefined);
    return () => clearTimeout(timer);
  }, [done]);

  return (
    <>
      {action && <ActionForm key={serial} action={action} onDone={setDone} onClose={end} />}
      <div key="toast" class="toast" role="status">
        {done && (
          <p>
            {done.text}{' '}
            {done.commandId && (
              <Link to="command" id={done.commandId}>
                See the result
              </Link>
            )}
          </p>
        )}
      </div>
    </>
  );
}

/** A button for an action, if the key allows it. */
export function Act({ on: action, primary }: { on: Action | false | null | undefined; primary?: boolean }) {
  const { session, begin } = useShop();
  if (!action || !action.allowed(session)) return null;
  return (
    <button
      class={primary ? 'primary' : action.final ? 'wary' : undefined}
      aria-haspopup="dialog"
      onClick={(event) => isRepeatedClick(event) || begin(action)}
    >
      {action.label}
    </button>
  );
}
