import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { type CommandInput, reasons } from '../contract/commands.js';
import type { DryRun } from '../contract/dry-run.js';
import { TOO_LARGE } from '../contract/jobs.js';
import { limits } from '../contract/limits.js';
import { isObject } from '../contract/parse.js';
import { commandsOfPlugins, noSuchCommand } from '../contract/plugins.js';
import type { Outcome } from '../contract/results.js';
import type { ShopFlags } from './options.js';
import { print } from './output.js';
import { withShop } from './stores.js';

export interface SendOptions extends ShopFlags {
  dryRun?: boolean;
  timeout: number;
}

/** Sends what the JSON holds, a command or a list of them, with `fields` laid over each. */
export async function send(json: string | undefined, fields: { type?: string }, options: SendOptions): Promise<void> {
  const given = parseJson(json === '-' ? await readInput() : (json ?? '{}'));
  if (options.dryRun) return dryRun(given, fields, options);
  const commands = [given].flat().map((input) => complete(input, fields));
  const outcomes = await withShop({ shop: options.shop, timeoutMs: options.timeout * 1000 }, async ({ client }) =>
    Array.isArray(given) ? client.sendBatch(commands) : [await client.send(commands[0]!)],
  );

  for (const outcome of outcomes) print(options, outcome, describe(outcome));
  const statuses = outcomes.map(({ status }) => status);
  process.exitCode = statuses.includes('failed') ? 2 : statuses.includes('rejected') ? 1 : 0;
}

async function dryRun(given: unknown, fields: { type?: string }, { shop, timeout, json }: SendOptions): Promise<void> {
  if (Array.isArray(given)) throw new Error('A dry run takes one command. For several, make them a transaction');
  const command = complete(isObject(given) ? { id: randomUUID(), ...given } : given, fields);
  const answer = await withShop({ shop, timeoutMs: timeout * 1000 }, ({ client }) => client.dryRun(command));
  const text = ['Dry run: nothing was committed.', describe(answer.result), ...effectsInWords(answer)].join('\n');
  print({ json }, answer, text);
  process.exitCode = answer.result.status === 'rejected' ? 1 : 0;
}

function effectsInWords({ effects: { orders, money, eventCounts }, complete, random }: DryRun): string[] {
  const listed = (counts: Record<string, number>) =>
    Object.entries(counts)
      .flatMap(([name, count]) => (count > 0 ? `${name} ${count}` : []))
      .join(', ');
  const events = listed(eventCounts);
  return [
    ...Object.entries(orders).map(([kind, { orders, units, carts }]) => `${kind}: ${listed({ orders, units, carts })}`),
    ...money.map(({ currency = 'funds', ...amounts }) => `${currency}: ${listed(amounts)}`),
    ...(events ? [`events: ${events}`] : []),
    ...(complete ? [] : ['It stopped before the work was done, so the real effects are larger.']),
    ...(random ? ['Chance had a part, so the real command may turn out otherwise.'] : []),
  ];
}

export async function describePluginCommand(type: string, { shop }: SendOptions) {
  const installed = commandsOfPlugins(await withShop({ shop }, ({ reader }) => reader.manifests()));
  const others = installed.size > 0 ? `. They have ${[...installed.keys()].join(', ')}` : '';
  if (!installed.has(type)) throw new Error(noSuchCommand(type) + others);
  return installed.get(type)!;
}

async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > limits.jobBytes) throw new Error(`The input is too large: ${TOO_LARGE}`);
    chunks.push(chunk);
  }
  const input = Buffer.concat(chunks);
  if (!isUtf8(input)) throw new Error('The input is not UTF-8 text');
  return new TextDecoder().decode(input);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    // The parser's message quotes the text, which may hold codes.
    throw new Error(`The input is not valid JSON${/ at position \d+/.exec(String(cause))?.[0] ?? ''}`, { cause });
  }
}

function complete(input: unknown, fields: { type?: string }): CommandInput {
  if (!isObject(input)) throw new Error('A command must be a JSON object');
  if (fields.type && (input.type ?? fields.type) !== fields.type)
    throw new Error(`The JSON's type is not ${fields.type}`);
  const command: Record<string, unknown> = { ...input, ...fields };
  if (command.id === undefined) {
    const id = (command.id = randomUUID());
    // Before it is sent, so that it is known even if this is interrupted.
    console.error(`Generated id: ${id}`);
  }
  return command as CommandInput;
}

function describe({ status, type, ...rest }: Outcome): string {
  const { reason, replayed, ...facts } = rest as { reason?: keyof typeof reasons; replayed?: boolean };
  const why = reason && `: ${reason}${Object.hasOwn(reasons, reason) ? `. ${reasons[reason].meaning}` : ''}`;
  const width = Math.max(...Object.keys(facts).map((name) => name.length));
  return [
    `${type ?? 'command'} ${status}${replayed ? ' (replayed)' : ''}${why ?? ''}`,
    ...Object.entries(facts).map(
      ([name, value]) => `  ${name.padEnd(width)}  ${typeof value === 'string' ? value : JSON.stringify(value)}`,
    ),
  ].join('\n');
}
