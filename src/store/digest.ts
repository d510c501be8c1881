import { hash } from 'node:crypto';
import type { Command } from '../contract/commands.js';
import { isObject } from '../contract/parse.js';
import type { Attributes } from '../contract/values.js';
import { writer } from './writer.js';

export const DIGEST_LENGTH = 22;

/** An insertion sort, since the built-in one allocates more than all the rest of a digest. */
function sortedNames(fields: object): string[] {
  const names = Object.keys(fields);
  for (let i = 1; i < names.length; i++) {
    for (let at = i; at > 0 && names[at - 1]! > names[at]!; at--)
      [names[at - 1], names[at]] = [names[at]!, names[at - 1]!];
  }
  return names;
}

const [TAB, LINE_FEED, VERTICAL_TAB] = [0x09, 0x0a, 0x0b];

/**
 * Writes a value unambiguously. That rests on each field having one type, and on no text holding a control character.
 */
function spell(value: unknown): void {
  if (value === null) return writer.byte(0);
  if (typeof value !== 'object') {
    if (typeof value === 'string') writer.raw(value);
    else writer.json(value);
    return writer.byte(TAB);
  }
  if (Array.isArray(value)) {
    for (const entry of value) spell(entry);
  } else if ((value as { type?: string }).type?.includes('.')) {
    spellSorted(value, 'id');
  } else {
    for (const name in value) {
      const field = (value as Record<string, unknown>)[name];
      if (field === undefined || name === 'id') continue;
      writer.raw(name);
      writer.byte(VERTICAL_TAB);
      if (name === 'metadata' || name === 'attributes') spellMap(field as Attributes);
      else spell(field);
    }
  }
  writer.byte(LINE_FEED);
}

/** A plug-in's command counts as it was sent, so its digest does not change with the plug-in's schema. */
function spellSorted(value: unknown, except?: string): void {
  if (Array.isArray(value)) return writer.list(value, (entry) => spellSorted(entry));
  if (!isObject(value)) return writer.json(value);
  writer.raw('{');
  for (const name of sortedNames(value)) {
    if (value[name] === undefined || name === except) continue;
    writer.quoted(name);
    spellSorted(value[name]);
    writer.raw(',');
  }
  writer.raw('}');
}

/** Metadata and attributes may hold any text, so they are spelled as the JSON of their entries, sorted by name. */
function spellMap(map: Attributes): void {
  writer.list(sortedNames(map), (name) => writer.json([name, map[name]]));
  writer.byte(TAB);
}

/** 132 bits of the SHA-256 of a checked command, whose fields are in the order of its schema. */
export function digestOf(command: Command): string {
  writer.begin();
  spell(command);
  return hash('sha256', writer.toBytes(), 'base64url').slice(0, DIGEST_LENGTH);
}
