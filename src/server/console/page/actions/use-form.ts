import { useEffect, useRef, useState } from 'preact/hooks';
import type { Result } from '../../../../contract/results.js';
import type { ApiError } from '../api.js';
import { useRead, useShop } from '../context.js';
import { refresh } from '../use-polled.js';
import type { Action } from './action.js';
import { type Attempt, mayTakeEffect, newId, typedEarlier, unsettled } from './attempts.js';
import { blame } from './blame.js';
import { FieldError, initialTexts, shownFields, type Values, valuesOf } from './fields.js';
import { consequencesOf, dryRun, endsOrders, useDryRun } from './preview.js';

/* A form's steps: from what is typed, through the dry run and the operator's consent, to the command's result. */

export interface Done {
  text: string;
  commandId?: string;
}

/** Why the form has not acted. */
export interface Problem {
  text: string;
  field?: string;
  rejection?: Rejection;
}

type Rejection = Result & { status: 'rejected' };

const SAY = {
  unsure: 'It is not known yet whether this took effect. Trying again is safe: it acts at most once.',
  replayed: 'The earlier attempt had taken effect, so nothing more was done.',
  unseen: 'Nothing was done yet. Check what this will do, and then confirm.',
  changed: 'The order has changed since you opened this form. Close it, and look at the order again.',
  kept: 'What you typed earlier was kept. Close discards it.',
};
const CONSENT = { ends: 'End these orders for good', blind: 'Go ahead without knowing what it will do' };

interface Outlets {
  /** False once the form is closed, which it may be while it waits. */
  isOpen: () => boolean;
  /** Throws a `FieldError` for what only the browser knows of. */
  checkInputs: () => void;
  onDone: (done: Done, sent?: Attempt) => void;
}

export function useForm(action: Action, { isOpen, checkInputs, onDone }: Outlets) {
  const { name: shop, funds, session } = useShop();
  const key = JSON.stringify([shop, action.title]);
  const typedKey = key + JSON.stringify(action.fields.map(({ label }) => label));
  const [initial] = useState(() => initialTexts(action.fields, funds));
  const [inherited] = useState(unsettled.get(key));
  const [pending, setPending] = useState(inherited);
  const [id, setId] = useState(newId);
  const [texts, setTexts] = useState(inherited?.texts ?? { ...initial, ...typedEarlier.get(typedKey) });
  const [note, setNote] = useState(!inherited && typedEarlier.has(typedKey) ? SAY.kept : undefined);
  const [problem, setProblem] = useState<Problem | undefined>(inherited && { text: SAY.unsure });
  const [consented, setConsented] = useState<string>();
  const [busy, setBusy] = useState(false);
  const sending = useRef(false);

  const readValues = (fields = action.fields) => valuesOf(fields, texts, funds, action.edits ? initial : undefined);
  const isNoEdit = (values: Values) => action.edits && Object.keys(values).length === 0;
  function valuesIfSound() {
    try {
      // The dry run is shown before the operator types anything to confirm.
      return readValues(action.fields.filter(({ mustBe }) => mustBe === undefined));
    } catch {
      return undefined;
    }
  }
  const typed = valuesIfSound();
  const command = typed && !isNoEdit(typed) ? action.commandOf?.(id, typed) : undefined;
  const preview = useDryRun(pending ? undefined : command);
  const shown = preview.error ? undefined : preview.data;
  const consent = preview.error
    ? CONSENT.blind
    : shown && !action.final && endsOrders(shown)
      ? CONSENT.ends
      : undefined;

  function problemOf(rejection: Rejection, values: Values): Problem {
    if (rejection.reason === 'version_changed') return { text: SAY.changed };
    const fault = blame(shownFields(action.fields, texts), values, rejection);
    return fault ? { text: fault.message, field: fault.field.name } : { text: 'Rejected.', rejection };
  }

  /** A form that is opened anew stands for a new intent, so it starts afresh once the old one's fate is known. */
  function startAfresh({ status }: Result) {
    if (unsettled.get(key) === inherited) unsettled.delete(key);
    typedEarlier.delete(typedKey);
    setPending(undefined);
    setTexts(initial);
    setProblem(undefined);
    setNote(`The earlier attempt ${status === 'accepted' ? 'had taken effect' : 'was rejected'}. This is a new one.`);
  }
  const isWaiting = Boolean(pending && pending === inherited && action.commandOf);
  const { data: earlier } = useRead([isWaiting], async (reader) => isWaiting && reader.lookUp('result', inherited!.id));
  useEffect(() => void (earlier && startAfresh(earlier)), [earlier]);

  /** Why a command may not be sent yet, if it may not. */
  async function objectionTo(values: Values): Promise<Problem | undefined> {
    if (consent === CONSENT.blind && consented === consent) return undefined;
    const wasShown = shown?.result.status === 'accepted';
    const answer = wasShown ? shown : await dryRun(shop, command!).finally(refresh);
    if (answer.result.status === 'rejected') return problemOf(answer.result, values);
    if (!wasShown && (!answer.complete || consequencesOf(answer, session.events).length > 0))
      return { text: SAY.unseen };
    const lacksConsent = consent === CONSENT.ends && consented !== consent;
    return lacksConsent ? { text: `Nothing was done yet. To go on, tick “${consent}”.`, field: '_consent' } : undefined;
  }

  async function send(attempt: Attempt): Promise<Problem | undefined> {
    unsettled.set(key, attempt);
    setPending(attempt);
    let result;
    try {
      result = await attempt.send();
    } catch (thrown) {
      const error = thrown as ApiError;
      if (mayTakeEffect(error)) return { text: SAY.unsure };
      if (pending) return { text: `${error.message}. ${SAY.unsure}` };
      result = error;
    }
    unsettled.delete(key);
    setPending(undefined);
    if (result instanceof Error) throw result;

    refresh();
    // The same id would only bring the same result back.
    setId(newId());
    if (typeof result === 'string') return void onDone({ text: result }, attempt);
    if (attempt === inherited && result.replayed) return void startAfresh(result);
    if (result.status === 'accepted')
      return void onDone({ text: result.replayed ? SAY.replayed : action.done, commandId: attempt.id }, attempt);
    const found = problemOf(result, attempt.values);
    if (isOpen()) return found;
    return void onDone({ text: `${action.title}: ${found.text}`, commandId: attempt.id });
  }

  async function act(): Promise<Problem | undefined> {
    if (pending) return send(pending);
    checkInputs();
    const values = readValues();
    if (isNoEdit(values)) return void onDone({ text: 'Nothing was changed.' });
    const objection = command && (await objectionTo(values));
    return objection ?? send({ id, texts, values, send: () => action.send(shop, id, values) });
  }

  async function submit(): Promise<Problem | undefined> {
    if (sending.current) return undefined;
    setBusy((sending.current = true));
    setProblem(undefined);
    const found = await act().catch((error: Error): Problem => {
      if (error instanceof FieldError) return { text: error.message, field: error.field.name };
      return { text: `Nothing was done. ${error.message.replace(/\.$/, '')}.` };
    });
    setBusy((sending.current = false));
    setProblem(found);
    if (found && !isOpen()) onDone({ text: `${action.title}: ${found.text}` });
    return found;
  }

  function change(name: string, text: string) {
    setTexts((was) => ({ ...was, [name]: text }));
    setProblem(undefined);
    setConsented(undefined);
    // What is typed in order to confirm must be typed each time.
    if (action.fields.find((field) => field.name === name)?.mustBe === undefined)
      typedEarlier.set(typedKey, { ...typedEarlier.get(typedKey), [name]: text });
  }

  return {
    texts,
    change,
    submit,
    discard: () => typedEarlier.delete(typedKey),
    note,
    busy,
    locked: pending !== undefined,
    problem,
    /** Undefined while there is no command to try. */
    preview: command && !pending ? preview : undefined,
    /** The rejection that the command would meet. */
    foreseen: shown?.result.status === 'rejected' ? problemOf(shown.result, typed!) : undefined,
    consent: consent && {
      label: consent,
      given: consented === consent,
      toggle: () => setConsented(consented === consent ? undefined : consent),
    },
  };
}
