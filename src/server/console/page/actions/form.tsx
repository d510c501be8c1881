import { useLayoutEffect, useRef } from 'preact/hooks';
import { Facts } from '../components/layout.js';
import { Reason, resultFacts } from '../components/record.js';
import { usePlace, useShop } from '../context.js';
import type { Action } from './action.js';
import { FieldError, shownFields } from './fields.js';
import { Input } from './input.js';
import { Consequences } from './preview.js';
import { type Done, type Problem, useForm } from './use-form.js';

/** The second click of a double click lands on whatever the first one brought up. */
export const isRepeatedClick = (event: MouseEvent) => event.detail > 1;

interface FormProps {
  action: Action;
  onDone: (done: Done) => void;
  onClose: () => void;
}

export function ActionForm({ action, onDone, onClose }: FormProps) {
  const { urlOf } = useShop();
  const { go } = usePlace();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current!.showModal(), []);

  const form = useForm(action, {
    isOpen: () => Boolean(dialog.current?.open),
    checkInputs() {
      // A time that is half typed reads as empty, which would mean "at once" or "never".
      const unfinished = [...dialog.current!.querySelectorAll('input')].find(({ validity }) => validity.badInput);
      const field = action.fields.find(({ name }) => name === unfinished?.name);
      if (field) throw new FieldError(field, 'needs a whole date and time');
    },
    onDone(done, sent) {
      onDone(done);
      if (sent) form.discard();
      if (!dialog.current?.open) return;
      close();
      const [view, id] = (sent && action.leadsTo?.(sent.values, sent.id)) ?? [];
      if (view) go(urlOf(view, { id }));
    },
  });
  const { texts, problem, foreseen, consent, locked, busy } = form;
  const blamed = (problem ?? foreseen)?.field;

  function close() {
    form.discard();
    dialog.current!.close();
  }

  async function submit(event: Event) {
    event.preventDefault();
    const { field } = (await form.submit()) ?? {};
    if (field) dialog.current?.querySelector<HTMLElement>(`[name="${CSS.escape(field)}"]`)?.focus();
  }

  return (
    <dialog ref={dialog} aria-labelledby="action-title" aria-describedby="action-about" onClose={onClose}>
      <form
        noValidate
        onSubmit={(event) => void submit(event)}
        onClick={(event) =>
          (event.target as Element).matches('button') && isRepeatedClick(event) && event.preventDefault()
        }
      >
        <h2 id="action-title">{action.title}</h2>
        <p id="action-about" class="faint">
          {action.about} {action.final && <strong>This cannot be undone.</strong>}
        </p>
        {form.note && (
          <p key="note" class="note" role="status">
            {form.note}
          </p>
        )}
        <div key="fields" class="fields">
          {shownFields(action.fields, texts).map((field) => (
            <Input
              key={field.name}
              field={field}
              texts={texts}
              locked={locked}
              invalid={field.name === blamed}
              onChange={(text) => form.change(field.name, text)}
            />
          ))}
        </div>
        <div key="preview" aria-live="polite">
          {!(problem && foreseen) && <Preview {...form} />}
        </div>
        {consent && (
          <div key="consent" class="fields">
            <Input
              field={{ name: '_consent', label: consent.label, kind: 'flag' }}
              texts={{ _consent: consent.given ? 'true' : '' }}
              locked={locked}
              invalid={blamed === '_consent'}
              onChange={consent.toggle}
            />
          </div>
        )}
        {problem && (
          <div key="problem" class="problem" role="alert">
            <Said {...problem} />
          </div>
        )}
        <div key="buttons" class="buttons">
          <button type="button" onClick={(event) => isRepeatedClick(event) || close()}>
            Close
          </button>
          <button class={action.final || consent ? 'danger' : 'primary'} aria-disabled={busy}>
            {locked && !busy ? 'Try again' : (action.verb ?? action.label)}
          </button>
        </div>
      </form>
    </dialog>
  );
}

const Said = ({ text, rejection }: Problem) => (
  <>
    {text} {rejection && [<Reason of={rejection} />, <Facts of={resultFacts(rejection)} />]}
  </>
);

function Preview({ preview, foreseen }: ReturnType<typeof useForm>) {
  if (!preview) return null;
  const { data, error, earlier } = preview;
  function content() {
    if (error) return <p>This is not known. {error.message.replace(/\.$/, '')}.</p>;
    if (foreseen) return <Said {...foreseen} text={foreseen.rejection ? '' : foreseen.text} />;
    if (data) return <Consequences of={data} />;
    // The figures for what was typed before only keep their room, so that the buttons stay where they are.
    return earlier ? (
      <div class="outdated">
        <Consequences of={earlier} />
      </div>
    ) : (
      <p>Working it out…</p>
    );
  }
  return (
    <section
      class={`preview ${error || foreseen ? 'bad' : 'info'}`}
      aria-labelledby="preview"
      aria-busy={!data && !error}
    >
      <h3 id="preview">{foreseen ? 'This would be rejected' : 'What this will do'}</h3>
      {content()}
    </section>
  );
}
