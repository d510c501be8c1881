import { Inject, Module, type OnModuleInit } from '@nestjs/common';
import type { onRequestHookHandler } from 'fastify';
import type { Settings } from '../../settings/service.js';
import { ReadsService } from '../api/reads.service.js';
import { SETTINGS } from '../core/tokens.js';
import { ApiKeys } from '../http/api-keys.js';
import { HttpServer } from '../http/http-server.js';
import { pageHeaders } from '../http/page-headers.js';
import { board, BOARD_PATH } from './board.js';
import { ContractController } from './contract.controller.js';
import { OperationController } from './operation.controller.js';
import { PagesController } from './pages.controller.js';
import { SessionController } from './session.controller.js';

const headers = pageHeaders();
const addHeaders: onRequestHookHandler = (_request, reply, done) => {
  reply.headers(headers);
  done();
};

@Module({
  controllers: [PagesController, SessionController, OperationController, ContractController],
  providers: [ReadsService],
})
export class ConsoleModule implements OnModuleInit {
  constructor(
    @Inject(HttpServer) private readonly http: HttpServer,
    @Inject(ApiKeys) private readonly keys: ApiKeys,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {
    http.fastify.addHook('onRoute', (route) => {
      if (!route.url.startsWith('/admin') || route.url.startsWith(BOARD_PATH)) return;
      // A guard alone would run only once the body had been read.
      route.onRequest = route.method === 'POST' ? [addHeaders, keys.hook('operator')] : addHeaders;
    });
  }

  /** Bull Board brings its own routes as a Fastify plugin, which no guard covers. */
  onModuleInit(): void {
    this.http.fastify.register((scope) => board(scope.addHook('onRequest', this.keys.hook('viewer')), this.settings));
  }
}
