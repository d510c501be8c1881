import { timingSafeEqual } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CanActivate,
  type ExecutionContext,
  Inject,
  Injectable,
  mixin,
  type OnApplicationShutdown,
} from '@nestjs/common';
import type { FastifyRequest, onRequestHookHandler } from 'fastify';
import type { Logger } from 'pino';
import { KEY_SCOPES } from '../../contract/declare.js';
import { Warnings } from '../../queue/warnings.js';
import type { Settings } from '../../settings/service.js';
import { hashOf, shopOfKey } from '../../store/api-keys.js';
import { Shops } from '../core/shops.js';
import { LOG, SETTINGS } from '../core/tokens.js';
import { type Access, keyIn, refusalOf } from './access.js';
import { Caller } from './caller.js';
import { Keyring } from './keyring.js';
import { Problem } from './problem.js';

const ANSWER_WITHIN_MS = 3_000;
const CANNOT_CHECK = new Problem('unavailable', 'The key cannot be checked while Redis is away. Nothing was queued');

/** Takes as long for a key that is nearly right as for one that is all wrong, or of another length. */
function matches(given: Buffer, key: Buffer): boolean {
  const sameLength = given.length === key.length;
  return timingSafeEqual(sameLength ? given : key, key) && sameLength;
}

/** Finds out who is calling, and turns away those whom a route is not for. */
@Injectable()
export class ApiKeys implements OnApplicationShutdown {
  private readonly fromEnvironment: [key: Buffer, Caller][];
  private readonly keyrings: ReadonlyMap<string, Keyring>;

  constructor(
    @Inject(SETTINGS) { apiKey, readKey, redis }: Settings,
    @Inject(Shops) shops: Shops,
    @Inject(LOG) log: Logger,
  ) {
    this.fromEnvironment = [[Buffer.from(apiKey), new Caller(KEY_SCOPES)]];
    if (readKey) this.fromEnvironment.push([Buffer.from(readKey), new Caller(['read'])]);
    this.keyrings = shops.each(
      ({ name: shop }) => {
        const warnings = new Warnings(log.child({ shop }));
        return new Keyring(redis, shop, (error) => warnings.warn('Named keys cannot be checked', error));
      },
      (keyring) => keyring.revokeAll(),
    );
  }

  /**
   * Sets `request.caller`, or says why the request is refused. That takes a promise only for a named key that is
   * new to this process or wrong, or when Redis has not been heard from.
   */
  refusal(access: Access, request: FastifyRequest): Problem | undefined | Promise<Problem | undefined> {
    const given = keyIn(request, access);
    if (!given) return refusalOf(access, request, undefined);
    for (const [key, caller] of this.fromEnvironment)
      if (matches(given, key)) return refusalOf(access, request, caller);

    const key = given.toString('latin1');
    const keyring = this.keyrings.get(shopOfKey(key) ?? '');
    if (!keyring) return refusalOf(access, request, undefined);
    const hash = hashOf(key);
    const known = keyring.known(hash);
    if (known) return refusalOf(access, request, known);
    const asking = keyring.lookUp(hash).then(
      (caller) => refusalOf(access, request, caller),
      () => CANNOT_CHECK,
    );
    return Promise.race([asking, sleep(ANSWER_WITHIN_MS, CANNOT_CHECK, { ref: false })]);
  }

  /** Does a guard's work before any of the body is read. */
  hook(access: Access): onRequestHookHandler {
    return (request, reply, done) => {
      const finish = (refusal: Problem | undefined) => (refusal ? refusal.send(reply) : done());
      const refusal = this.refusal(access, request);
      if (refusal instanceof Promise) refusal.then(finish, done);
      else finish(refusal);
    };
  }

  onApplicationShutdown(): void {
    for (const keyring of this.keyrings.values()) keyring.close();
  }
}

function guardFor(access: Access) {
  class KeyGuard implements CanActivate {
    constructor(@Inject(ApiKeys) readonly keys: ApiKeys) {}

    async canActivate(context: ExecutionContext): Promise<boolean> {
      const refusal = await this.keys.refusal(access, context.switchToHttp().getRequest<FastifyRequest>());
      if (refusal) throw refusal;
      return true;
    }
  }
  return mixin(KeyGuard);
}

export const ReaderGuard = guardFor('reader');
export const OperatorGuard = guardFor('operator');
export const ViewerGuard = guardFor('viewer');
