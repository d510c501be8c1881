import type { CommandInput, CommandType } from '../../../../contract/commands.js';
import type { Result } from '../../../../contract/results.js';
import type { Session } from '../../answers.js';
import { post } from '../api.js';
import type { ViewName } from '../urls.js';
import type { Field, Values } from './fields.js';

// `randomUUID` is missing from a page that is served without TLS.
export const randomText = () =>
  [...crypto.getRandomValues(new Uint8Array(10))].map((byte) => byte.toString(16).padStart(2, '0')).join('');

export const sendCommand = (shop: string, command: object, withinMs?: number) =>
  post<Result>(`shops/${shop}/commands`, command, { withinMs });

interface Wording {
  /** On the button that opens the form. */
  label: string;
  /** Names what is acted on, and so tells one action from another. */
  title: string;
  about?: string;
  /** On the button that acts. Default: the label. */
  verb?: string;
  done: string;
  /** It cannot be undone. */
  final?: boolean;
}

/** Something that an operator can do, through a form. */
export interface Action extends Wording {
  fields: Field[];
  /** The form shows what is, and sends what was changed. An emptied field is sent as null. */
  edits?: boolean;
  allowed: (session: Session) => boolean;
  /** The command that it sends, if it is one. The form shows its dry run first. */
  commandOf?: (id: string, values: Values) => object;
  /** Resolves with a command's result, or with what to say in place of `done`. */
  send: (shop: string, id: string, values: Values) => Promise<Result | string>;
  leadsTo?: (values: Values, commandId: string) => [view: ViewName, id: string];
}

interface CommandSpec<T extends CommandType> extends Wording, Pick<Action, 'edits' | 'leadsTo'> {
  /** The fields that the form does not ask for. */
  fixed?: Partial<CommandInput<T>>;
  fields?: Field<Extract<keyof CommandInput<T>, string> | `_${string}`>[];
  /** Turns the form's own fields, whose names start with `_`, into the command's. */
  derive?: (values: Values) => Partial<CommandInput<T>>;
}

export function commandAction<T extends CommandType>(type: T, spec: CommandSpec<T>): Action {
  function commandOf(id: string, values: Values) {
    const own = Object.fromEntries(Object.entries(values).filter(([name]) => !name.startsWith('_')));
    return { type, id, ...spec.fixed, ...own, ...spec.derive?.(values) };
  }
  return {
    fields: [],
    ...spec,
    allowed: ({ commands }) => commands.includes(type),
    commandOf,
    send: (shop, id, values) => sendCommand(shop, commandOf(id, values)),
  };
}
