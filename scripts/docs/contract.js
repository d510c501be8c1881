// The generated parts of docs/commands.md, from the built declarations and the comments above them.
import { commands, reasons } from '../../dist/contract/commands.js';
import { events } from '../../dist/contract/events.js';
import { limits } from '../../dist/contract/limits.js';
import { lists, lookUps } from '../../dist/contract/reads.js';
import { jsonSchemaOf } from '../../dist/contract/values.js';
import { commentsOnCalls } from './comments.js';
import { code, table } from './markdown.js';

const COMMON_FIELDS = ['type', 'id', 'metadata'];
const PAGING_FIELDS = ['cursor', 'limit'];

const commentOn = commentsOnCalls('src/contract/subjects');

const number = (value) =>
  value
    .toLocaleString('en')
    .replace(limits.amount.toLocaleString('en'), '(2^53-1)')
    .replace(/^\((.*)\)$/, '$1');
const fieldName = (name, { required = [] }) => code(required.includes(name) ? name : `${name}?`);

function namesIn(schema, leftOut = []) {
  const json = jsonSchemaOf(schema);
  return Object.keys(json.properties)
    .filter((name) => !leftOut.includes(name))
    .map((name) => fieldName(name, json))
    .join(', ');
}

function typeOf(json) {
  if (json.title) return json.title;
  const choices = json.anyOf ?? json.oneOf;
  if (choices) return choices.map(typeOf).join(', or ');
  if ('const' in json) return code(JSON.stringify(json.const));
  if (json.enum) return json.enum.map((value) => code(JSON.stringify(value))).join(' or ');
  if (json.format === 'date-time') return 'time';
  if (json.maxLength === limits.idCharacters) return 'id';
  if (json.minimum > -limits.amount) return `${number(json.minimum)} to ${number(json.maximum)}`;
  if (json.maxItems) return `list of ${json.minItems} to ${number(json.maxItems)}, each ${typeOf(json.items)}`;
  if (json.items) return `list of ${typeOf(json.items)}`;
  if (json.properties) {
    const fields = Object.entries(json.properties).map(([name, field]) => `${fieldName(name, json)}: ${typeOf(field)}`);
    return `{ ${fields.join(', ')} }`;
  }
  return [json.type].flat().join(', or ');
}

function fieldTable(schema, leftOut = []) {
  const json = jsonSchemaOf(schema);
  const rows = Object.entries(json.properties)
    .filter(([name]) => !leftOut.includes(name))
    .map(([name, field]) => {
      const byDefault = 'default' in field ? `Default: ${code(JSON.stringify(field.default))}.` : '';
      return [fieldName(name, json), typeOf(field), `${field.description ?? ''} ${byDefault}`];
    });
  return table(['Field', 'Value', 'Notes'], rows);
}

const describeCommand = ({ name, summary, scope, schema, accepted, reasons }) =>
  [
    `### ${name}`,
    summary,
    fieldTable(schema, COMMON_FIELDS),
    [
      `- Accepted with ${namesIn(accepted)}.`,
      scope
        ? `- Rejected with ${reasons.map(({ name }) => code(name)).join(', ')}.\n- Scope: ${code(scope)}.`
        : `- Rejected with the reason of a step, or ${code(reasons.at(-1).name)}, and \`step\`.\n- Scopes: those of its steps.`,
    ].join('\n'),
    commentOn('command', name).replace(/^- /, 'Notes:\n\n- '),
  ].join('\n\n');

function describeRead({ kind, name, summary, query, view, page }) {
  const shape = typeOf(jsonSchemaOf(view));
  const [method, answer] =
    kind === 'list' && 'cursor' in query.shape
      ? [`${name}()`, page ? typeOf(jsonSchemaOf(page)) : `Page of ${shape}`]
      : [`${name}(${kind === 'list' ? '' : 'id'})`, `${shape}, or null`];
  return [code(method), namesIn(query, PAGING_FIELDS), answer, `${summary} ${commentOn(kind, name)}`];
}

const reads = Object.values({ ...lookUps, ...lists });
const shapes = new Set(
  reads.flatMap(({ view, page }) => [page, view]).filter((view) => view?.shape && view.meta()?.title),
);

export const contract = {
  limits: table(
    ['What', 'At most'],
    [
      ['An id or a code', `${limits.idCharacters} characters`],
      ["A user's `name`", `${limits.nameCharacters} characters`],
      ['`metadata`', `${number(limits.metadataBytes)} bytes of JSON`],
      ['An order', `${limits.linesPerOrder} lines`],
      ['Codes that one command adds or issues', number(limits.codesPerCommand)],
      ['Seats that one command adds or takes', number(limits.seatsPerCommand)],
      ['A row of seats', `${number(limits.seatsPerRow)} seats`],
      ['An amended order', `${limits.linesPerAmendedOrder} lines, counting the sales that it has given up`],
      ['An order that waits', `${number(limits.unitsPerWaitingOrder)} units`],
      ['Metadata that an order or a sale gathers', `${number(limits.keptMetadataBytes)} bytes of JSON`],
      ['A transaction', `${limits.stepsPerTransaction} steps`],
      ["A plug-in's command, result, event or row", `${number(limits.pluginValueCharacters)} characters of JSON`],
      ['Trades that one command makes', limits.tradesPerCommand],
      ['`holdMs`', `${limits.holdMs / 86_400_000} days`],
      [
        'A job, batch or request',
        `${number(limits.commandsPerJob)} commands and ${limits.jobBytes / 2 ** 20} MiB of JSON`,
      ],
    ],
  ),
  commands: Object.values(commands).map(describeCommand).join('\n\n'),
  reasons: table(
    ['Reason', 'Meaning', 'Facts'],
    Object.entries(reasons).map(([reason, { meaning, facts }]) => [code(reason), meaning, namesIn(facts)]),
  ),
  events: table(
    ['Type', 'From', 'Further fields'],
    Object.values(events).map(({ name, cause, facts }) => [
      code(name),
      cause,
      [namesIn(facts), commentOn('event', name)].filter(Boolean).join('. '),
    ]),
  ),
  reads: table(['Read', 'Options', 'Gives', 'Purpose'], reads.map(describeRead)),
  shapes: [...shapes].map((view) => `### ${view.meta().title}\n\n${fieldTable(view)}`).join('\n\n'),
};
