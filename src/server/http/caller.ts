import type { Context } from '@opentelemetry/api';
import type { FastifyRequest } from 'fastify';
import type { Source } from '../../client/dispatcher.js';
import { commands } from '../../contract/commands.js';
import { KEY_SCOPES, type KeyScope } from '../../contract/declare.js';
import { isObject } from '../../contract/parse.js';
import { isPluginType, type PluginCommands } from '../../contract/plugins.js';
import type { Shop } from '../core/shops.js';
import { Problem } from './problem.js';

declare module 'fastify' {
  interface FastifyRequest {
    /** Set by the route's guard or hook. */
    caller: Caller;
    trace: Context | undefined;
  }
}

export const unauthorized = (detail: string, challenge = 'Bearer realm="Stockade"') =>
  new Problem('unauthorized', detail, {}, { 'www-authenticate': challenge });
const REVOKED = unauthorized('This key has been revoked');

/** The holder of a key. The two keys of the environment have no name, and open every shop. */
export class Caller {
  revoked = false;
  /** Long polls put here what ends them early. */
  readonly onRevoked = new Set<() => void>();
  /** One object, so that adjacent calls are stored in a job as one. */
  readonly source: Source;

  constructor(
    readonly scopes: readonly KeyScope[],
    readonly name?: string,
    readonly shop?: string,
  ) {
    this.source = { caller: name };
  }

  /** Whether it holds STOCKADE_API_KEY. */
  get isMain(): boolean {
    return this.scopes === KEY_SCOPES;
  }

  sees(shop: string): boolean {
    return this.shop === undefined || this.shop === shop;
  }

  /** Why this key may not do what needs these scopes, if it may not. */
  refusal(needed: readonly KeyScope[]): Problem | undefined {
    if (this.revoked) return REVOKED;
    if (needed.every((scope) => this.scopes.includes(scope))) return undefined;
    const missingScopes = needed.filter((scope) => !this.scopes.includes(scope));
    const detail = `This needs a key with the scope ${missingScopes.join(' and ')}. This one has ${this.scopes.join(', ')}`;
    return new Problem('forbidden', detail, { missingScopes });
  }

  require(...needed: KeyScope[]): void {
    const refusal = this.refusal(needed);
    if (refusal) throw refusal;
  }

  revoke(): void {
    this.revoked = true;
    for (const end of this.onRevoked) end();
  }
}

const scopeByType = new Map<unknown, KeyScope | undefined>(
  Object.values(commands).map(({ name, scope }) => [name, scope]),
);

/** Scopes go by the types alone, since a command that is malformed here may yet get its id from a header. */
function typesIn(input: unknown): unknown[] {
  const steps = isObject(input) && input.type === 'transaction' ? input.commands : [input];
  return Array.isArray(steps) ? steps.filter(isObject).map(({ type }) => type) : [];
}

/**
 * Fails unless the request's key may send all these commands. Gives what the shop's dispatcher needs beside them,
 * as a promise only if it has to look up the scope of a plug-in's command.
 */
export function sourceOf(
  { caller, trace }: FastifyRequest,
  shop: Shop,
  inputs: readonly unknown[],
): Source | Promise<Source> {
  const source = trace ? { caller: caller.name, within: trace } : caller.source;
  if (caller.isMain) return source;

  const types = inputs.flatMap(typesIn);
  function admit(plugins?: PluginCommands): Source {
    const scopes = types.flatMap((type) => scopeByType.get(type) ?? plugins?.get(type as string)?.scope ?? []);
    caller.require(...new Set(scopes));
    return plugins ? { ...source, pluginTypes: plugins } : source;
  }
  return types.some(isPluginType) ? shop.pluginCommands().then(admit) : admit();
}
