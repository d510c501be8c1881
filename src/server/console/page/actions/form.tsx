import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Result } from '../../../../contract/results.js';
import type { ApiError } from '../api.js';
import { Facts } from '../components/layout.js';
import { Reason, resultFacts } from '../components/record.js';
import { usePlace, useShop } from '../context.js';
import { refresh } from '../use-polled.js';
import { type Action, randomText } from './action.js';
import { FieldError, initialTexts, shownFields, type Texts, type Values, valuesOf } from './fields.js';
import { Input } from './input.js';

export interface Done {
  text: string;
  commandId?: string;
}

/** The second click of a double click lands on whatever the first one brought up. */
export const isRepeatedClick = (event: MouseEvent) => event.detail > 1;

const newId = () => `console-${randomText()}`;

interface Attempt {
  id: string;
  texts: Texts;
  values: Values;
  send: () => Promise<Result | string>;
}

/** What was sent and may yet take effect. Until that is known, its form sends nothing else, even if opened anew. */
const unsettled = new Map<string, Attempt>();

const mayTakeEffect = ({ code }: ApiError) => !code || code === 'outcome_unknown' || code === 'internal';

const UNSURE = 'It is not known yet whether this took effect. Trying again is safe: it acts at most once.';

const REPLAYED = 'The earlier attempt had taken effect, so nothing more was done.';

interface FormProps {
  action: Action;
  onDone: (done: Done) => void;
  onClose: () => void;
}

export function ActionForm({ action, onDone, onClose }: FormProps) {
  const { name: shop, funds, urlOf } = useShop();
  const { go } = usePlace();
  const key = JSON.stringify([shop, action.title]);
  const dialog = useRef<HTMLDialogElement>(null);
  const sending = useRef(false);
  const [initial] = useState(() => initialTexts(action.fields, funds));
  const [id, setId] = useState(() => unsettled.get(key)?.id ?? newId());
  const [texts, setTexts] = useState(unsettled.get(key)?.texts ?? initial);
  const [problem, setProblem] = useState<ComponentChildren>(unsettled.has(key) && UNSURE);
  const [blamed, setBlamed] = useState<string>();
  const [busy, setBusy] = useState(false);

  useLayoutEffect(() => dialog.current!.showModal(), []);

  function prepare(): Attempt {
    // A time that is half typed reads as empty, which would mean "at once" or "never".
    const unfinished = [...dialog.current!.querySelectorAll('input')].find(({ validity }) => validity.badInput);
    const field = action.fields.find(({ name }) => name === unfinished?.name);
    if (field) throw new FieldError(field, 'needs a whole date and time');
    const values = valuesOf(action.fields, texts, funds, action.edits ? initial : undefined);
    return { id, texts, values, send: () => action.send(shop, id, values) };
  }

  /** The form may have been closed while it waited. */
  function complain(text: string, more?: ComponentChildren) {
    if (!dialog.current?.open) onDone({ text: `${action.title}: ${text}`, commandId: more ? id : undefined });
    setProblem(
      <>
        {text} {more}
      </>,
    );
  }

  function settle(result: Result | string, values: Values) {
    if (typeof result === 'string') onDone({ text: result });
    else if (result.status === 'accepted') onDone({ text: result.replayed ? REPLAYED : action.done, commandId: id });
    else {
      // The same id would only bring the same rejection back.
      setId(newId());
      return complain('Rejected.', [<Reason of={result} />, <Facts of={resultFacts(result)} />]);
    }
    if (!dialog.current?.open) return;
    dialog.current.close();
    const [view, madeId] = action.leadsTo?.(values) ?? [];
    if (view) go(urlOf(view, { id: madeId }));
  }

  async function submit() {
    const earlier = unsettled.get(key);
    try {
      const attempt = earlier ?? prepare();
      unsettled.set(key, attempt);
      const result = await attempt.send();
      unsettled.delete(key);
      refresh();
      settle(result, attempt.values);
    } catch (error) {
      if (error instanceof FieldError) {
        setBlamed(error.field.name);
        dialog.current!.querySelector<HTMLElement>(`[name="${error.field.name}"]`)!.focus();
        return complain(error.message);
      }
      const { message } = error as ApiError;
      if (mayTakeEffect(error as ApiError)) return complain(UNSURE);
      if (earlier) return complain(`${message}. ${UNSURE}`);
      unsettled.delete(key);
      complain(`Nothing was done. ${message}.`);
    }
  }

  function onSubmit(event: Event) {
    event.preventDefault();
    if (sending.current) return;
    setBusy((sending.current = true));
    setProblem(undefined);
    setBlamed(undefined);
    void submit().finally(() => setBusy((sending.current = false)));
  }

  const locked = unsettled.has(key);
  return (
    <dialog ref={dialog} aria-labelledby="action-title" aria-describedby="action-about" onClose={onClose}>
      <form
        noValidate
        onSubmit={onSubmit}
        onClick={(event) =>
          (event.target as Element).matches('button') && isRepeatedClick(event) && event.preventDefault()
        }
      >
        <h2 id="action-title">{action.title}</h2>
        <p id="action-about" class="faint">
          {action.about} {action.final && <strong>This cannot be undone.</strong>}
        </p>
        <div class="fields">
          {shownFields(action.fields, texts).map((field) => (
            <Input
              key={field.name}
              field={field}
              texts={texts}
              locked={locked}
              invalid={field.name === blamed}
              onChange={(text) => setTexts((was) => ({ ...was, [field.name]: text }))}
            />
          ))}
        </div>
        {problem && (
          <div class="problem" role="alert">
            {problem}
          </div>
        )}
        <div key="buttons" class="buttons">
          <button type="button" onClick={(event) => isRepeatedClick(event) || dialog.current!.close()}>
            Close
          </button>
          <button class={action.final ? 'danger' : 'primary'} aria-disabled={busy}>
            {locked && !busy ? 'Try again' : (action.verb ?? action.label)}
          </button>
        </div>
      </form>
    </dialog>
  );
}
