import type { IncomingMessage } from 'node:http';
import { Global, Inject, Module } from '@nestjs/common';
import type { FastifyInstance } from 'fastify';
import { isTracing } from '../../queue/spans.js';
import type { Settings } from '../../settings/service.js';
import { SETTINGS } from '../core/tokens.js';
import { ApiKeys } from './api-keys.js';
import { Drain } from './drain.js';
import { refuseEarly } from './early-refusals.js';
import { HttpServer } from './fastify.js';
import { traceRequests } from './request-spans.js';
import { ShopPipe } from './shop-access.js';
import { boundUnsent } from './unsent.js';

const OWN_PATH = /^\/(v1|admin|docs|openapi\.json|metrics|healthz|readyz|)([/?]|$)/;

/** Serves every route under `basePath` as well, for a proxy that passes its prefix on. */
function serveUnder(server: FastifyInstance, basePath: string): void {
  if (!basePath) return;
  server.server.prependListener('request', (request: IncomingMessage) => {
    const rest = request.url!.slice(basePath.length);
    // The prefix may itself be one of our paths, such as /admin.
    if (request.url!.startsWith(basePath) && OWN_PATH.test(rest)) request.url = rest;
  });
}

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
