import { type CanActivate, type ExecutionContext, Inject, mixin } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import type { Access } from './access.js';
import { ApiKeys } from './api-keys.js';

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
