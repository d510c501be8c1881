import type { Context } from '@opentelemetry/api';
import { type Command, stepsOf } from '../contract/commands.js';
import { type DryRun, withoutEffects } from '../contract/dry-run.js';
import { StockadeError } from '../contract/errors.js';
import { commandsOfBatch } from '../contract/jobs.js';
import { invalid, isInvalid, parseCommand } from '../contract/parse.js';
import { isPluginType, noSuchCommand } from '../contract/plugins.js';
import type { Outcome, Result, Unrecorded } from '../contract/results.js';
import { checkYears } from '../contract/values.js';
import { describeCall, endAnswered, endFailed, otel, tracer } from '../queue/spans.js';
import type { RedisTarget } from '../redis/target.js';
import { DryRunSender } from './dry-runs.js';
import { unavailable } from './errors.js';
import { Sender, type SenderOptions, type Wanted } from './sender.js';

/** On whose behalf commands are sent. Without `within`, they join the trace that is active. */
export interface Source {
  caller?: string | undefined;
  within?: Context | undefined;
  /** The plug-ins' types whose scopes were checked. Any other is `invalid`, even if the worker knows it by then. */
  pluginTypes?: Pick<ReadonlySet<string>, 'has'>;
}

function parseFrom(source: Source | undefined, input: unknown): Command | Unrecorded {
  const [parsed, known] = [parseCommand(input), source?.pluginTypes];
  if (!known || isInvalid(parsed)) return parsed;
  const steps = stepsOf(parsed);
  const at = steps.findIndex(({ type }) => isPluginType(type) && !known.has(type));
  if (at < 0) return parsed;
  return invalid(parsed, (steps[at] === parsed ? '' : `commands[${at}].`) + noSuchCommand(steps[at]!.type));
}

/** Checks commands and sends them, each call under its own caller and trace. */
export class Dispatcher {
  private readonly sender: Sender;
  private readonly dryRuns: DryRunSender;

  constructor(
    target: RedisTarget,
    private readonly shop: string,
    { timeoutMs = 30_000, maxPending = 100_000 }: Partial<SenderOptions>,
  ) {
    this.sender = new Sender(target, shop, { timeoutMs, maxPending });
    this.dryRuns = new DryRunSender(target, shop, timeoutMs);
  }

  async ready(): Promise<void> {
    await this.sender.outbox.open().catch((error: unknown) => Promise.reject(unavailable(error)));
  }

  send(command: unknown, source?: Source): Promise<Result> {
    const parsed = parseFrom(source, command);
    return isInvalid(parsed) ? Promise.resolve(parsed) : this.submit([parsed], 'result', source);
  }

  async sendBatch(commands: unknown, source?: Source): Promise<Outcome[]> {
    const listed = commandsOfBatch({ commands });
    if (typeof listed === 'string') throw new StockadeError('invalid', listed);
    const parsed = Array.from(listed, (input) => parseFrom(source, input));
    const valid = parsed.filter((entry): entry is Command => !isInvalid(entry));
    const outcomes = valid.length > 0 ? await this.submit(valid, 'outcomes', source) : [];
    let next = 0;
    return parsed.map((entry) => (isInvalid(entry) ? entry : outcomes[next++]!));
  }

  async enqueue(command: unknown, source?: Source): Promise<{ id: string }> {
    const parsed = parseFrom(source, command);
    if (isInvalid(parsed)) throw new StockadeError('invalid', parsed.message, { ids: parsed.id ? [parsed.id] : [] });
    const problem = checkYears(parsed);
    if (problem) throw new StockadeError('invalid', problem, { ids: [parsed.id] });
    await this.submit([parsed], 'queued', source);
    return { id: parsed.id };
  }

  async dryRun(command: unknown, source?: Source): Promise<DryRun> {
    const parsed = parseFrom(source, command);
    return isInvalid(parsed) ? withoutEffects(parsed) : this.dryRuns.send(parsed, source?.caller);
  }

  close(): Promise<void> {
    this.dryRuns.close();
    return this.sender.close();
  }

  private submit<W extends keyof Wanted>(commands: Command[], wants: W, source?: Source): Promise<Wanted[W]> {
    const caller = source?.caller;
    const within = source?.within ?? otel?.context.active();
    if (!within || !otel?.trace.getSpan(within))
      return this.sender.submit(commands, wants, caller ? source : undefined);

    const [name, attributes] = describeCall('send', this.shop, commands, caller);
    const span = tracer().startSpan(name, { kind: otel.SpanKind.PRODUCER, attributes }, within);
    const parent = span.spanContext().traceFlags & otel.TraceFlags.SAMPLED ? span.spanContext() : undefined;
    const answer = this.sender.submit(commands, wants, caller || parent ? { caller, parent } : undefined);
    answer.then(
      (outcomes: Wanted[keyof Wanted]) => endAnswered(span, [outcomes ?? []].flat()),
      (error: StockadeError) => endFailed(span, error.code),
    );
    return answer;
  }
}
