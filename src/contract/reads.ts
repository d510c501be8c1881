import { z } from 'zod';
import { bounded, list, lookUp, type Named, named } from './declare.js';
import type { ShopEvent } from './events.js';
import { limits } from './limits.js';
import { isPluginType } from './plugins.js';
import type { KeptResult } from './results.js';
import { type Declared, declared } from './subjects/index.js';
import { flag, id, name } from './values.js';

/** These two span every subject, and their shapes follow from all the commands and all the events. */
const result = lookUp('result', {
  summary: 'Read one result.',
  view: z.custom<KeptResult>().meta({ title: 'KeptResult' }),
});
const events = list('events', {
  summary: 'Read the journal after a cursor, which may be `now`, waiting up to `waitMs` if there is nothing new.',
  fields: {
    waitMs: bounded(0, limits.waitMs).default(0),
    userId: id.optional().describe('Only the events about this user.'),
    newestFirst: flag.default(false).describe("Reads a user's events backwards, from before the cursor."),
  },
  check({ userId, newestFirst, waitMs }) {
    if (newestFirst && userId === undefined) return ['newestFirst', 'needs a userId'];
    return newestFirst && waitMs > 0
      ? ['waitMs', 'cannot go with newestFirst, since nothing older can come']
      : undefined;
  },
  view: z.custom<ShopEvent>().meta({ title: 'Event' }),
});

const NOT_A_TABLE = 'must name a table, such as wheel.spins';

const rows = list('rows', {
  summary: "List the rows of a plug-in's readable table, in the order of their keys or of an index.",
  fields: {
    table: z.string(NOT_A_TABLE).refine(isPluginType, NOT_A_TABLE),
    key: z
      .union([name, z.int().transform(String)], 'must be a key')
      .optional()
      .describe('Only the row with this key.'),
    index: name.optional(),
    group: z
      .union([z.string().max(1_024), z.number(), z.boolean()], 'must be text, a number or a flag')
      .optional()
      .describe("The value of the index's field."),
  },
  check({ key, index, group }) {
    if (index === undefined) return group === undefined ? undefined : ['group', 'needs an index'];
    return key === undefined ? undefined : ['key', 'cannot go with an index'];
  },
  view: z.object({ key: z.string(), row: z.record(z.string(), z.unknown()) }).meta({ title: 'PluginRow' }),
});

export type LookUps = Named<typeof result | Declared<'lookUp'>>;
export const lookUps: LookUps = named([result, ...declared('lookUp')]);

export type Lists = Named<Declared<'list'> | typeof events | typeof rows>;
export const lists: Lists = named([...declared('list'), events, rows]);

type Reads = LookUps & Lists;
export type ReadName = keyof Reads;

/** What a list takes, or the options of a look-up: as a caller writes it, and once it is checked. */
export type QueryInput<R extends ReadName> = z.input<Reads[R]['query']>;
export type Query<R extends ReadName> = z.output<Reads[R]['query']>;
export type View<R extends ReadName> = z.output<Reads[R]['view']>;

/** `cursor` asks for the next page, and is null after the last one. */
export interface Page<T> {
  items: T[];
  cursor: string | null;
}

/** What a list gives: a `Page` of its view, unless it declares another shape. */
export type PageOf<R extends keyof Lists> = z.output<Lists[R]['page']>;
