import { z } from 'zod';
import { limits } from './limits.js';
import { SHOP_NAME, SHOP_NAME_RULE } from './names.js';
import * as value from './values.js';

/*
 * What a subject declares. The client's methods, the routes, OpenAPI, the command line, the metrics and the
 * reference follow from these, and the rules do not compile until they cover them. The reference also shows the doc
 * comment above each command, event and read, which is where its corner cases go.
 */

/** The kinds of value in results, events and reads. */
export const text = z.string();
export const number = z.int();

export function reason<const Name extends string, Facts extends z.ZodRawShape>(
  name: Name,
  meaning: string,
  facts: Facts,
) {
  return { name, meaning, facts: z.object(facts) };
}

/** What a key may be allowed to do. */
export const KEY_SCOPES = ['read', 'order', 'trade', 'mint', 'manage'] as const;
export type KeyScope = (typeof KEY_SCOPES)[number];

/** What is wrong with a combination of fields, as the field to blame and its problem. */
export type Blame = [field: string | (string | number)[], problem: string] | undefined;
type CrossCheck<Fields extends z.ZodRawShape> = (fields: z.output<z.ZodObject<Fields>>) => Blame;

function crossChecked<Schema extends z.ZodObject>(schema: Schema, check?: (fields: never) => Blame): Schema {
  if (!check) return schema;
  // Not `superRefine`, which makes a closure that keeps each command alive until a full collection.
  return schema.check(({ value: input, issues }) => {
    const found = check(input as never);
    if (found) issues.push({ code: 'custom', path: [found[0]].flat(), message: found[1], input, continue: true });
  });
}

export const commandId = value.id.describe('The idempotency key, unique within the shop.');
export const noId = z.never("cannot be given: a step has its transaction's id").optional();
const metadata = value.metadata.optional().describe("Copied to the command's events, and to its order or sale.");

export function command<
  const Type extends string,
  Fields extends z.ZodRawShape,
  Accepted extends z.ZodRawShape,
  const Reasons extends readonly { name: string; meaning: string; facts: z.ZodObject }[],
  Rejected extends z.ZodRawShape = NoFields,
>(
  type: Type,
  spec: {
    summary: string;
    /** What a key needs to send it. A transaction has none of its own. */
    scope: Exclude<KeyScope, 'read'> | undefined;
    /** Their order and defaults are part of a command's digest, so a later field is optional, without a default. */
    fields: Fields;
    check?: CrossCheck<Fields>;
    /** What an accepted result adds to `id`, `type` and `status`. */
    accepted: Accepted;
    /** What every rejection has beside the facts of its reason. */
    rejected?: Rejected;
    /** In the order in which they are checked. */
    reasons: Reasons;
    /** It finishes what was begun, and so gets in while new work is refused. */
    settles?: true;
    /** When it is accepted, the live figures count an order. */
    countsAsOrder?: true;
  },
) {
  const { summary, scope, check, reasons, settles = false, countsAsOrder = false } = spec;
  const withId = <Id extends z.ZodType>(id: Id) =>
    crossChecked(z.strictObject({ type: z.literal(type), id, ...spec.fields, metadata }), check);
  return {
    kind: 'command' as const,
    name: type,
    summary,
    scope,
    schema: withId(commandId),
    /** As a step of a transaction. */
    step: withId(noId),
    accepted: z.object(spec.accepted),
    rejected: z.object((spec.rejected ?? {}) as Rejected),
    reasons,
    settles,
    countsAsOrder,
  };
}

export interface CommandDeclaration {
  name: string;
  step: z.ZodType;
  accepted: z.ZodType;
  reasons: readonly { name: string; meaning: string; facts: z.ZodObject }[];
}

/** `cause` says what brings it about, and `facts` are what it has beside those of every event. */
export function event<const Type extends string, Facts extends z.ZodRawShape>(type: Type, cause: string, facts: Facts) {
  return { kind: 'event' as const, name: type, cause, facts: z.object(facts) };
}

/** The shape of something that is read, with the name that it has in OpenAPI. */
export const view = <Shape extends z.ZodRawShape>(title: string, shape: Shape) => z.object(shape).meta({ title });

/** A read of one thing by its id: `shop.<name>(id)`, and `GET <name>s/:id`. */
export function lookUp<const Name extends string, View extends z.ZodType, Options extends z.ZodRawShape = NoFields>(
  name: Name,
  spec: { summary: string; view: View; options?: Options },
) {
  const query = z.strictObject((spec.options ?? {}) as Options);
  return { kind: 'lookUp' as const, name, path: `${name}s`, summary: spec.summary, view: spec.view, query };
}

type NoFields = Record<never, never>;

export const bounded = (min: number, max: number) => value.whole(min, max, `a whole number from ${min} to ${max}`);

const nameProblem = `must be ${SHOP_NAME_RULE}`;
/** The name of a shop or of a handler. */
export const plainName = z.string(nameProblem).regex(SHOP_NAME, nameProblem);

const paging = {
  cursor: z.string('must be the cursor of an earlier page').max(2048, 'is too long').nullish(),
  limit: bounded(1, limits.pageItems).default(100),
};

export const nextPage = text.nullable().describe('Asks for the next page. Null after the last one.');

/** A paged read: `shop.<name>(query)`, and `GET <name>?query`. `view` is that of one item. */
export function list<
  const Name extends string,
  View extends z.ZodType,
  Fields extends z.ZodRawShape = NoFields,
  Page extends z.ZodType = z.ZodObject<{ items: z.ZodArray<View>; cursor: typeof nextPage }>,
>(
  name: Name,
  spec: {
    summary: string;
    view: View;
    fields?: Fields;
    check?: CrossCheck<Fields>;
    /** The shape of a page, if it is not just `items` and `cursor`. */
    page?: Page;
  },
) {
  const { summary, view, check } = spec;
  const query = crossChecked(z.strictObject({ ...(spec.fields as Fields), ...paging }), check);
  return { kind: 'list' as const, name, path: name as string, summary, view, query, page: spec.page as Page };
}

/** A read of one thing that no single id names: `shop.<name>(query)`, and `GET <name>?query`. It is asked for as a list is. */
export function find<const Name extends string, View extends z.ZodType, Fields extends z.ZodRawShape>(
  name: Name,
  { summary, view, fields }: { summary: string; view: View; fields: Fields },
) {
  const [query, page] = [z.strictObject(fields), view.nullable()];
  return { kind: 'list' as const, name, path: name as string, summary, view, query, page };
}

/** Declarations by their names. */
export type Named<Declared extends { name: string }> = { [D in Declared as D['name']]: D };

export function named<Declared extends { name: string }>(declared: readonly Declared[]): Named<Declared> {
  return Object.fromEntries(declared.map((entry) => [entry.name, entry])) as Named<Declared>;
}
