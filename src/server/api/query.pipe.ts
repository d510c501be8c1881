import type { PipeTransform } from '@nestjs/common';
import type { ZodType } from 'zod';
import { jsonSchemaOf } from '../../contract/values.js';

/** Gives a query string's text the types that a read declares. What does not fit stays, for the read to refuse. */
export class QueryPipe implements PipeTransform<Record<string, unknown>, object> {
  private readonly fields: Record<string, { type?: string }>;

  constructor(
    query: ZodType,
    private readonly unknownFields: 'keep' | 'ignore',
  ) {
    this.fields = jsonSchemaOf(query).properties as typeof this.fields;
  }

  transform(query: Record<string, unknown>): object {
    const kept = Object.entries(query).filter(
      ([name]) => this.unknownFields === 'keep' || Object.hasOwn(this.fields, name),
    );
    return Object.fromEntries(kept.map(([name, text]) => [name, typed(text, this.fields[name]?.type)]));
  }
}

function typed(text: unknown, type: string | undefined): unknown {
  if (type === 'integer' && /^\d+$/.test(String(text))) return Number(text);
  return type === 'boolean' && (text === 'true' || text === 'false') ? text === 'true' : text;
}

/** One page of a short list that is read whole. Its cursor is the last name on it. */
export function pageByName<T extends { name: string }>(
  all: T[],
  { cursor = '', limit }: { cursor?: string; limit: number },
) {
  const rest = all.filter(({ name }) => name > cursor).sort((a, b) => (a.name < b.name ? -1 : 1));
  return { items: rest.slice(0, limit), cursor: rest.length > limit ? rest[limit - 1]!.name : null };
}
