import { createRequire } from 'node:module';
import type { ZodType } from 'zod';
import { methodNameOf } from '../../../client/shop-client.js';
import { commands, commandTypes } from '../../../contract/commands.js';
import type { KeyScope } from '../../../contract/declare.js';
import { followersQuery, PARKING_KINDS, type ParkingKind, releaseBody } from '../../../contract/followers.js';
import { limits } from '../../../contract/limits.js';
import { DEFAULT_SHOP } from '../../../contract/names.js';
import { commandsOfPlugins, isPluginType, type Manifest } from '../../../contract/plugins.js';
import { type Lists, lists, type LookUps, lookUps } from '../../../contract/reads.js';
import { jsonSchemaOf } from '../../../contract/values.js';
import { shopPaths } from '../../shops/openapi.js';
import { batchExample, exampleIds, exampleOf, exampleQueries } from './examples.js';
import {
  componentSchemas,
  type ObjectSchema,
  pascalCase,
  ref,
  type Schema,
  schemaName,
  schemaOfView,
} from './schemas.js';

const { version } = createRequire(import.meta.url)('../../../../package.json') as { version: string };

const SHOP = '/v1/shops/{shop}';

const problems = {
  400: 'The request is malformed. `detail` names the field.',
  401: 'The key is missing, wrong or revoked.',
  403: 'The key is for another shop, or lacks the `missingScopes`.',
  404: 'There is no such shop (`unknown_shop`), or no such thing in it (`not_found`).',
  410: "The `id`'s result was pruned (`id_pruned`), or the cursor no longer holds (`cursor_expired`, `cursor_diverged`).",
  413: `The body is over ${limits.jobBytes} bytes.`,
  415: 'The body is not `application/json`.',
  422: 'The `id` was used for a command with other content.',
  503: 'Redis is away or the shop is overloaded. Nothing was queued: try again after `Retry-After`.',
  504: 'The outcome is not known. Send the same request again.',
};

const json = (description: string, schema: string | Schema, example?: object) => ({
  description,
  content: { 'application/json': { schema: typeof schema === 'string' ? ref(schema) : schema, example } },
});
const shared = (name: string) => ({ $ref: `#/components/parameters/${name}` });
const refusals = (...statuses: (keyof typeof problems)[]) =>
  Object.fromEntries(
    [400, 401, 403, 404, 503, ...statuses].map((at) => [at, { $ref: `#/components/responses/${at}` }]),
  );

/** A transaction or a batch has no scope of its own. */
const needing = (scope: KeyScope | undefined) => ({
  description: scope ? `Needs the scope \`${scope}\`.` : 'Needs the scopes of all its `commands`.',
  security: [{ key: scope ? [scope] : [] }],
});

interface Described {
  summary?: string;
  scope: KeyScope | undefined;
  reasons?: readonly { name: string }[];
}

function commandOperation(type: string, { summary, scope, reasons }: Described, example?: object) {
  const name = schemaName(type);
  const why = reasons?.map(({ name }) => `\`${name}\``).join(', ') ?? 'by the plug-in, or by a command that it ran';
  return {
    tags: [isPluginType(type) ? 'Plug-ins' : 'Commands'],
    operationId: isPluginType(type) ? type : methodNameOf(type),
    summary,
    ...needing(scope),
    parameters: [shared('shop'), shared('idempotencyKey'), shared('prefer')],
    requestBody: { required: true, ...json('The command. Give its `id` here or as `Idempotency-Key`.', name, example) },
    responses: {
      200: json('Accepted.', schemaName(type, 'Accepted')),
      202: {
        ...json('Safely queued. Only on `Prefer: respond-async`.', 'Pending'),
        headers: {
          Location: {
            description: "Where the result will be, relative to the request's URL.",
            schema: { type: 'string' },
          },
        },
      },
      409: json(
        `Rejected: ${why}. The \`id\` keeps this result, so try again under a new one.`,
        schemaName(type, 'Rejected'),
      ),
      ...refusals(410, 413, 415, 422, 504),
    },
  };
}

const batchOperation = {
  tags: ['Commands'],
  operationId: 'sendBatch',
  summary: 'Send several commands, which are decided in order and succeed or fail one by one.',
  ...needing(undefined),
  parameters: [shared('shop')],
  requestBody: {
    required: true,
    ...json('Each with its `type` and `id`.', 'Batch', batchExample),
  },
  responses: { 200: json('A result for each command.', 'BatchResults'), ...refusals(413, 415, 504) },
};

const dryRunOperation = {
  tags: ['Commands'],
  operationId: 'dryRun',
  summary: 'Find out what a command would do, without committing it.',
  description: 'Needs the scopes of the command, and `read` for its effects. It records nothing and uses up no `id`.',
  security: [{ key: [] }],
  parameters: [shared('shop')],
  requestBody: {
    required: true,
    ...json('The command, with its `type` and `id`.', 'Command', {
      ...exampleOf('place-order'),
      type: 'place-order',
      id: 'what-if',
    }),
  },
  responses: { 200: json('Whether it would be accepted or rejected.', 'DryRun'), ...refusals(410, 413, 415, 422) },
};

function queryParameters(query: ZodType, examples: Record<string, string> = {}) {
  const { properties, required = [] } = jsonSchemaOf(query) as ObjectSchema;
  // Whatever else the client takes for an id or a cursor, in a URL it is text.
  return Object.entries(properties).map(([name, { description, ...schema }]) => ({
    name,
    in: 'query',
    required: required.includes(name),
    description,
    example: examples[name],
    schema: schema.type === 'integer' || schema.type === 'boolean' ? schema : { type: 'string' },
  }));
}

const lookUpOperation = ({ name, summary, query, view }: LookUps[keyof LookUps]) => ({
  tags: ['Reads'],
  operationId: `get${pascalCase(name)}`,
  summary,
  ...needing('read'),
  parameters: [
    shared('shop'),
    { ...parameter('id', 'path', 'The id, percent-encoded.'), example: exampleIds[name] },
    ...queryParameters(query),
  ],
  responses: { 200: json(`The ${name}.`, schemaOfView(view)), ...refusals() },
});

function listOperation({ name, summary, query, view }: Lists[keyof Lists], manifests: readonly Manifest[]) {
  const isPaged = 'cursor' in query.shape;
  return {
    tags: ['Reads'],
    operationId: `${isPaged ? 'list' : 'get'}${pascalCase(name)}`,
    summary,
    ...needing('read'),
    parameters: [shared('shop'), ...queryParameters(query, exampleQueries(manifests)[name])],
    responses: isPaged
      ? { 200: json('A page.', `${pascalCase(name)}Page`), ...refusals(410) }
      : { 200: json(`The ${name}.`, schemaOfView(view)), ...refusals() },
  };
}

function followerPaths(kind: ParkingKind) {
  const [path, Kind] = [`${SHOP}/${kind}s`, pascalCase(kind)];
  const named = [shared('shop'), { ...parameter('name', 'path', `The ${kind}'s name.`), example: 'shipping' }];
  const list = (operationId: string, summary: string, parameters: object[], page: string) => ({
    get: {
      tags: ['Delivery'],
      operationId,
      summary,
      ...needing('read'),
      parameters,
      responses: { 200: json('A page.', page), ...refusals() },
    },
  });
  const release = (action: string, summary: string) => ({
    post: {
      tags: ['Delivery'],
      operationId: `${action}${Kind}Events`,
      summary,
      ...needing('manage'),
      parameters: named,
      requestBody: json('Which events.', jsonSchemaOf(releaseBody), {}),
      responses: { 200: json('How many there were.', 'Released'), ...refusals(415) },
    },
  });
  const paging = queryParameters(followersQuery);
  return {
    [path]: list(
      `list${Kind}s`,
      `List the ${kind}s, and how each is doing.`,
      [shared('shop'), ...paging],
      'FollowersPage',
    ),
    [`${path}/{name}/parked`]: list(
      `list${Kind}Parked`,
      'List its parked events, oldest first.',
      [...named, ...paging],
      'ParkedPage',
    ),
    [`${path}/{name}/retry`]: release(
      'retry',
      'Try the events again that were given up on, and then those behind them.',
    ),
    [`${path}/{name}/discard`]: release(
      'discard',
      'Drop the events that were given up on, and let those behind them go on.',
    ),
  };
}

function parameter(name: string, place: 'path' | 'header', description: string, schema: Schema = {}) {
  return { name, in: place, required: place === 'path', description, schema: { type: 'string', ...schema } };
}

/** The API as OpenAPI 3.1, made from the contract's declarations and some plug-ins' manifests. */
export function openApiDocument(manifests: readonly Manifest[]) {
  const paths: Record<string, object> = {
    [`${SHOP}/commands`]: { post: batchOperation },
    [`${SHOP}/dry-runs`]: { post: dryRunOperation },
  };
  const addCommand = (type: string, command: Described, example?: object) =>
    (paths[`${SHOP}/commands/${type}`] = { post: commandOperation(type, command, example) });
  for (const type of commandTypes) addCommand(type, commands[type], exampleOf(type));
  for (const [type, command] of commandsOfPlugins(manifests)) addCommand(type, command);

  for (const read of Object.values(lookUps)) paths[`${SHOP}/${read.path}/{id}`] = { get: lookUpOperation(read) };
  for (const read of Object.values(lists)) paths[`${SHOP}/${read.path}`] = { get: listOperation(read, manifests) };
  Object.assign(paths, ...PARKING_KINDS.map(followerPaths), shopPaths(queryParameters(followersQuery), refusals()));

  const content = { 'application/problem+json': { schema: ref('Problem') } };
  return {
    openapi: '3.1.0',
    info: {
      title: 'Stockade',
      version,
      description:
        'Order processing for drops and game markets. A command takes effect at most once for its `id`, so ' +
        'after a 503, a 504 or a lost connection, send the same request again.',
    },
    tags: [
      {
        name: 'Commands',
        description: 'The examples fit together: send the first, which stocks the shop, and go on from the top.',
      },
      ...(manifests.length > 0 ? [{ name: 'Plug-ins' }] : []),
      { name: 'Reads' },
      { name: 'Delivery', description: 'Handlers, webhooks, and the events that they have parked.' },
      { name: 'Shops' },
    ],
    security: [{ key: [] }],
    paths,
    components: {
      securitySchemes: { key: { type: 'http', scheme: 'bearer' } },
      parameters: {
        shop: parameter('shop', 'path', 'The shop.', { default: DEFAULT_SHOP }),

        idempotencyKey: parameter(
          'Idempotency-Key',
          'header',
          "The command's `id`, if the body has none. It may be in quotes.",
        ),
        prefer: parameter('Prefer', 'header', 'Answer once the command is queued.', { enum: ['respond-async'] }),
      },
      responses: Object.fromEntries(
        Object.entries(problems).map(([at, description]) => [at, { description, content }]),
      ),
      schemas: componentSchemas(manifests),
    },
  };
}
