import { type Command, type CommandOrStep, commands, stepsOf } from '../contract/commands.js';
import { limits } from '../contract/limits.js';

/*
 * A caller acts on a rejection about an order, as by releasing a charge, so a retry of that command must never be
 * accepted. The rejection therefore stays while an order or offer that it names is kept, even one placed after it.
 */

const NAMING = ['orderId', 'offerId'] as const;

/**
 * The types whose rejections may be kept. Not `place-order` or `place-offer`: they leave nothing, and come by millions.
 */
export const MAY_NAME = new Set<string>(
  Object.values(commands)
    .filter(({ name, schema }) => !name.startsWith('place-') && NAMING.some((field) => field in schema.shape))
    .map(({ name }) => name),
).add('transaction');

export const namesIn = (fields: object & { orderId?: unknown; offerId?: unknown }) =>
  NAMING.flatMap((field) => (typeof fields[field] === 'string' ? `${field}:${fields[field]}` : []));

const mayName = ({ type }: CommandOrStep) => MAY_NAME.has(type) || type.includes('.');

/** Whom a rejected command was for, where it says so and the facts of its rejection do not. */
export function userBehind(command: Command, facts: { step?: number; userId?: unknown }): string | undefined {
  const step = (command.type === 'transaction' && command.commands[facts.step ?? 0]) || command;
  const { userId, buyerId, fromId, sellerId } = step as Record<string, unknown>;
  const named = userId ?? buyerId ?? fromId ?? sellerId;
  return typeof named === 'string' && named !== facts.userId && named.length <= 2 * limits.idCharacters
    ? named
    : undefined;
}

/** What a rejection of a command is `about`. */
export const namedBy = (command: Command) =>
  mayName(command) ? [...new Set(stepsOf(command).flatMap((step) => (mayName(step) ? namesIn(step) : [])))] : undefined;
