import { z } from 'zod';
import { commands, type CommandType, commandTypes, reasons } from '../../../contract/commands.js';
import { KEY_SCOPES, nextPage } from '../../../contract/declare.js';
import { effectsView, MOST_LISTED } from '../../../contract/dry-run.js';
import { followerView, parkedView } from '../../../contract/followers.js';
import { limits } from '../../../contract/limits.js';
import { commandsOfPlugins, isPluginType, type Manifest, wholeSchemaOf } from '../../../contract/plugins.js';
import { lists, lookUps } from '../../../contract/reads.js';
import { UNRECORDED } from '../../../contract/results.js';
import { jsonSchemaOf } from '../../../contract/values.js';
import { problemStatus } from '../../http/problem.js';

export type Schema = Record<string, unknown>;
export interface ObjectSchema extends Schema {
  properties: Record<string, Schema>;
  required?: string[];
}

export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });

export const pascalCase = (name: string) => name.replace(/(?:^|[-_])(.)/g, (_, letter: string) => letter.toUpperCase());

/** What the service answers. The bounds of a safe integer would only make every example a huge number. */
function answer(schema: z.ZodType): Schema {
  const withoutBounds = (key: string, value: unknown) => (key === 'minimum' || key === 'maximum' ? undefined : value);
  return JSON.parse(JSON.stringify(jsonSchemaOf(schema), withoutBounds)) as Schema;
}

const text = z.string();
const replayed = z.literal(true).optional().describe('Set when this `id` was decided before: this is that result.');

/** The schema without some of its fields. */
function without({ properties, required, ...rest }: ObjectSchema, omitted: string[], optional = omitted): ObjectSchema {
  const kept = Object.entries(properties).filter(([field]) => !omitted.includes(field));
  return {
    ...rest,
    properties: Object.fromEntries(kept),
    required: required?.filter((field) => !optional.includes(field)),
  };
}

const rejectionName = (reason: string) => `${pascalCase(reason)}Rejection`;

/** Every command that gives the reason refers to this. */
function rejectionFor({ name, meaning, facts }: (typeof reasons)[keyof typeof reasons]): [string, Schema] {
  const fields = {
    id: text,
    type: text,
    status: z.literal('rejected'),
    reason: z.literal(name),
    ...facts.shape,
    replayed,
  };
  return [rejectionName(name), answer(z.object(fields).meta({ title: name, description: meaning }))];
}

/** The name of one of a command's schemas. A plug-in's type stays as it is, so that no two can get the same. */
export const schemaName = (type: string, kind = '') =>
  isPluginType(type) ? type + (kind && `.${kind}`) : pascalCase(type) + kind;

const acceptedFields = (type: string, facts: z.ZodRawShape = {}) => ({
  id: text,
  type: z.literal(type),
  status: z.literal('accepted'),
  ...facts,
  replayed,
});

function schemasOf(type: string, inBatch: ObjectSchema, accepted: z.ZodType, facts: z.ZodRawShape, reasons: Schema) {
  const schemas: [string, Schema][] = [
    [schemaName(type), without(inBatch, ['type'], ['type', 'id'])],
    [schemaName(type, 'Command'), inBatch],
    [schemaName(type, 'Accepted'), answer(accepted)],
    [schemaName(type, 'Rejected'), { allOf: [answer(z.object({ type: z.literal(type), ...facts })), reasons] }],
  ];
  if (type !== 'transaction') schemas.push([schemaName(type, 'Step'), without(inBatch, ['id'])]);
  return schemas;
}

const pluginRejection = z
  .looseObject({ id: text, type: text, status: z.literal('rejected'), reason: text, replayed })
  .describe("For a plug-in's own reason, or that of a command that it ran. The other fields depend on it.");

function builtInSchemas(type: CommandType, manifests: readonly Manifest[]): [string, Schema][] {
  const { schema, accepted, rejected, reasons } = commands[type];
  const inBatch = jsonSchemaOf(schema) as ObjectSchema;
  if (type === 'transaction') inBatch.properties.commands = { ...inBatch.properties.commands, items: ref('Step') };
  const own = reasons.map(({ name }) => ref(rejectionName(name)));
  const mayReject = ({ before, commands }: Manifest) =>
    type === 'transaction' ? before.length + Object.keys(commands).length > 0 : before.includes(type);
  const why = manifests.some(mayReject) ? { anyOf: [...own, ref('PluginRejection')] } : { oneOf: own };
  return schemasOf(type, inBatch, z.object(acceptedFields(type, accepted.shape)), rejected.shape, why);
}

/** A manifest says nothing of results, so they may have any facts. */
function pluginSchemas(type: string, fields: Schema): [string, Schema][] {
  // Its references count from its own top, which here would be the document's.
  const nameOfPart = (name: string) => schemaName(type, `Field.${name}`);
  const moved = JSON.stringify(fields).replaceAll('"$ref":"#/$defs/', `"$ref":"${ref(nameOfPart('')).$ref}`);
  const { $defs = {}, ...own } = JSON.parse(moved) as { $defs?: Record<string, Schema> };
  const inBatch = wholeSchemaOf(type, own) as ObjectSchema;
  return [
    ...schemasOf(type, inBatch, z.looseObject(acceptedFields(type)), {}, ref('PluginRejection')),
    ...Object.entries($defs).map(([name, part]): [string, Schema] => [nameOfPart(name), part]),
  ];
}

const listOf = (field: string, items: Schema, more: Schema = {}): ObjectSchema => ({
  type: 'object',
  properties: { [field]: { type: 'array', items, ...more } },
  required: [field],
});

/** A view that has a title is a schema of its own. */
const titleOf = (view: z.ZodType) => view.meta()?.title;
export const schemaOfView = (view: z.ZodType) => (titleOf(view) ? ref(titleOf(view)!) : answer(view));

function pageOf(view: z.ZodType, cursor: z.ZodType = nextPage): Schema {
  const page = listOf('items', schemaOfView(view));
  return { ...page, properties: { ...page.properties, cursor: answer(cursor) }, required: ['items', 'cursor'] };
}

const event = z.looseObject({
  cursor: text.describe('Opaque.'),
  type: text.describe('Such as `order.confirmed` or `item.listed`. The other fields depend on it.'),
  at: text,
  commandId: text,
  caller: text.optional().describe('The name of the key that sent the command, if it has one.'),
  traceparent: text.optional().describe('The span that sent the command, if it was sampled.'),
  metadata: z.record(text, text).optional(),
  order: lookUps.order.view.optional().describe('In the events of orders.'),
  wallets: z
    .array(z.object({ userId: text, change: z.int(), balance: z.int() }))
    .optional()
    .describe('In events that move funds.'),
});

const problem = z.object({
  type: text,
  title: text,
  status: z.int(),
  code: z.enum(Object.keys(problemStatus)),
  detail: text,
  id: text.optional().describe('The command concerned, or the first of a batch.'),
  ids: z.array(text).optional().describe('Every command of a batch.'),
  missingScopes: z.array(z.enum(KEY_SCOPES)).optional().describe('What the key would also need.'),
  reason: z.enum(UNRECORDED).optional().describe('As in the result of such a command.'),
  message: text.optional(),
});

const unrecorded = z.object({
  id: text.nullable(),
  type: text.nullable(),
  status: z.literal('rejected'),
  reason: z.enum(UNRECORDED),
  message: text,
});

const conflict = z.literal(true).describe('A command with this `id` and other content was queued too, and dropped.');

const failure = z
  .object({
    id: text,
    type: text,
    status: z.literal('failed'),
    leftOut: z.literal(true).optional(),
    message: text,
  })
  .describe(
    'The command has no result here. With `leftOut`, those before it were too large: send it again. Otherwise it met damaged data or a fault in a plug-in, and waits as a failed job.',
  );

function dryRunSchema(): Schema {
  const own = z.object({
    dryRun: z.literal(true),
    random: z.boolean().describe('Whether chance had a part. The real command draws other numbers.'),
    effects: effectsView.optional().describe('Those of the command and of the work that it starts. Only with `read`.'),
    events: z
      .array(event.omit({ cursor: true }))
      .optional()
      .describe(`Up to ${MOST_LISTED} of the events behind them. Only with \`read\`.`),
    complete: z.boolean().optional().describe('False if it stopped early, and the real effects are larger.'),
  });
  const { properties, required, ...rest } = answer(own) as ObjectSchema;
  return { ...rest, properties: { result: ref('Result'), ...properties }, required: ['result', ...required!] };
}

export function componentSchemas(manifests: readonly Manifest[]): Record<string, Schema> {
  const ofPlugins = commandsOfPlugins(manifests);
  const types = [...commandTypes, ...ofPlugins.keys()];
  const eachCommand = (kind: string) => types.map((type) => ref(schemaName(type, kind)));
  // A plug-in's rejection may have any reason, and so an `Unrecorded` fits it too.
  const outcome = { [manifests.length > 0 ? 'anyOf' : 'oneOf']: ['Result', 'Unrecorded', 'Failure'].map(ref) };
  const views = Object.values({ ...lookUps, ...lists }).map(({ view }): z.ZodType => view);
  return {
    ...Object.fromEntries(views.filter(titleOf).map((view) => [titleOf(view)!, answer(view)])),
    ...Object.fromEntries(
      Object.values(lists)
        .filter(({ query }) => 'cursor' in query.shape)
        .map(({ name, view, page }) => [`${pascalCase(name)}Page`, page ? answer(page) : pageOf(view)]),
    ),
    ...Object.fromEntries(commandTypes.flatMap((type) => builtInSchemas(type, manifests))),
    ...Object.fromEntries([...ofPlugins].flatMap(([type, { fields }]) => pluginSchemas(type, fields))),
    ...(manifests.length > 0 && { PluginRejection: answer(pluginRejection) }),
    ...Object.fromEntries(Object.values(reasons).map(rejectionFor)),
    Step: { oneOf: types.filter((type) => type !== 'transaction').map((type) => ref(schemaName(type, 'Step'))) },
    Command: { oneOf: eachCommand('Command') },
    DryRun: dryRunSchema(),
    Batch: {
      ...listOf('commands', ref('Command'), { maxItems: limits.commandsPerJob }),
      additionalProperties: false,
    },
    BatchResults: listOf('results', outcome),
    Result: { oneOf: [...eachCommand('Accepted'), ...eachCommand('Rejected')] },
    KeptResult: { ...ref('Result'), properties: { conflict: answer(conflict) } },
    Unrecorded: answer(unrecorded),
    Failure: answer(failure),
    Pending: answer(z.object({ id: text, status: z.literal('pending') })),
    Event: answer(event),
    EventsPage: pageOf(lists.events.view, text.describe('Where to go on from. The journal has no last page.')),
    FollowersPage: pageOf(followerView),
    ParkedPage: pageOf(parkedView),
    Released: answer(z.object({ events: z.int() })),
    Problem: answer(problem),
  };
}
