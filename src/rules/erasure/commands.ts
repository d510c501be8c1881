import { isObject } from '../../contract/parse.js';
import { id } from '../../contract/values.js';
import type { Erasure } from './erasure.js';

type Fields = Record<string, unknown>;

const partsOf = (command: Fields) => [
  command,
  ...(Array.isArray(command.commands) ? command.commands.filter(isObject) : []),
];

/** A producer may have stored anything, and may write an id as a number. */
function idsIn(part: Fields): Record<string, string | undefined> {
  const given = Object.entries(part).filter(([field]) => field === 'id' || field.endsWith('Id'));
  return Object.fromEntries(given.map(([field, value]) => [field, id.safeParse(value).data]));
}

/** Whether a command, not yet checked, is about the users. If so, what it places is noted as theirs. */
export function noteIfAbout(erasure: Erasure, command: Fields): boolean {
  const { owned, commands } = erasure;
  const { id: commandId = '' } = idsIn(command);
  let isAbout = commands.has(commandId);
  for (const part of partsOf(command)) {
    const ids = idsIn(part);
    const namesUser = erasure.names(ids);
    if (namesUser && part.type === 'place-order') owned.orderId.add(ids.orderId ?? commandId);
    if (part.type === 'transfer-order' && erasure.names({ toId: ids.toId })) {
      owned.orderId.add((part.lines ? ids.newOrderId : ids.orderId) ?? commandId);
    }
    if (namesUser && part.type === 'place-offer') owned.offerId.add(ids.offerId ?? commandId);
    isAbout ||= namesUser || owned.orderId.has(ids.orderId ?? '') || owned.offerId.has(ids.offerId ?? '');
  }
  return isAbout;
}

/** A sound command that is about the users, without its metadata and their names. It has the same effect. */
export function eraseCommand(erasure: Erasure, command: Fields): Fields {
  const erased = structuredClone(command);
  for (const part of partsOf(erased)) {
    delete part.metadata;
    if (part.name !== undefined && erasure.names(idsIn(part))) part.name = '';
  }
  return erased;
}
