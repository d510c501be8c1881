import { Global, Inject, Module } from '@nestjs/common';
import { isTracing } from '../../queue/spans.js';
import type { Settings } from '../../settings/service.js';
import { SETTINGS } from '../core/tokens.js';
import { ApiKeys } from './api-keys.js';
import { serveUnder } from './base-path.js';
import { Drain } from './drain.js';
import { refuseEarly } from './early-refusals.js';
import { HttpServer } from './http-server.js';
import { traceRequests } from './request-spans.js';
import { ShopPipe } from './shop.pipe.js';
import { boundUnsent } from './unsent.js';

/** What all routes share. Its Fastify hooks act where Nest cannot: before a body is read, and on an answer's bytes. */
@Global()
@Module({ providers: [HttpServer, ApiKeys, Drain, ShopPipe], exports: [HttpServer, ApiKeys, Drain, ShopPipe] })
export class HttpModule {
  // Not in `onModuleInit`, by when Nest has added the routes.
  constructor(
    @Inject(HttpServer) { fastify }: HttpServer,
    @Inject(Drain) drain: Drain,
    @Inject(SETTINGS) { basePath, role }: Settings,
  ) {
    fastify.decorateRequest('caller').decorateRequest('trace');
    if (isTracing()) traceRequests(fastify);
    serveUnder(fastify, basePath);
    boundUnsent(fastify);
    refuseEarly(fastify, drain, role);
  }
}
