import { hash } from 'node:crypto';
import type { Command, CommandOrStep } from '../contract/commands.js';
import { FORMAT_1_DIGEST_LENGTH } from './format-1-digest.js';

/** No record of format 1 has this after its digest. Its code takes it for an order in an unknown state, and throws. */
const MARK = 'o~';
const HASH_LENGTH = 22;

export const DIGEST_LENGTH = HASH_LENGTH + MARK.length;

const byName = ([a]: [string, string], [b]: [string, string]) => (a < b ? -1 : 1);

const sorted = <T extends CommandOrStep>(command: T) =>
  command.metadata ? { ...command, metadata: Object.entries(command.metadata).sort(byName) } : command;

/** 132 bits of the SHA-256 of a checked command, whose fields are in the order of its schema, around the mark. */
export function digestOf(command: Command): string {
  const content =
    command.type === 'transaction' ? { ...sorted(command), commands: command.commands.map(sorted) } : sorted(command);
  const text = hash('sha256', JSON.stringify(content), 'base64url');
  return text.slice(0, FORMAT_1_DIGEST_LENGTH) + MARK + text.slice(FORMAT_1_DIGEST_LENGTH, HASH_LENGTH);
}

export const digestLengthIn = (record: string) =>
  record.startsWith(MARK, FORMAT_1_DIGEST_LENGTH) ? DIGEST_LENGTH : FORMAT_1_DIGEST_LENGTH;

export const digestIn = (record: string) => record.slice(0, digestLengthIn(record));
