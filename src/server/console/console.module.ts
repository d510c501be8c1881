import { parse } from 'node:querystring';
import { Inject, Module, type OnModuleInit } from '@nestjs/common';
import type { onRequestHookHandler } from 'fastify';
import type { Settings } from '../../settings/service.js';
import { followersControllers } from '../api/followers.controller.js';
import { ReadsService } from '../api/reads.service.js';
import { Shops } from '../core/shops.js';
import { SETTINGS } from '../core/tokens.js';
import { ApiKeys, OperatorGuard } from '../http/api-keys.js';
import { HttpServer } from '../http/fastify.js';
import { pageHeaders } from '../http/pages.js';
import { ShopAdmin } from '../shops/shop-admin.js';
import { board, BOARD_PATH } from './board.js';
import { ContractController } from './contract.controller.js';
import { OperationController } from './operation.controller.js';
import { PagesController, refusalOfFile } from './pages.controller.js';
import { SalesController } from './sales.controller.js';
import { SearchController } from './search.controller.js';
import { SessionController } from './session.controller.js';
import { ShopListController } from './shop-list.controller.js';

const headers = pageHeaders();
const addHeaders: onRequestHookHandler = (_request, reply, done) => {
  reply.headers(headers);
  done();
};

/** The page keeps the queries of its reads out of their URLs. */
const takeQuery: onRequestHookHandler = (request, _reply, done) => {
  const query = request.headers['x-query'];
  if (query) request.query = parse(String(query));
  done();
};

@Module({
  controllers: [
    PagesController,
    SessionController,
    ShopListController,
    OperationController,
    SalesController,
    SearchController,
    ContractController,
    ...followersControllers('admin/api', OperatorGuard),
  ],
  providers: [ReadsService, ShopAdmin],
})
export class ConsoleModule implements OnModuleInit {
  constructor(
    @Inject(HttpServer) private readonly http: HttpServer,
    @Inject(ApiKeys) private readonly keys: ApiKeys,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(Shops) private readonly shops: Shops,
  ) {
    http.fastify.addHook('onRoute', (route) => {
      if (!route.url.startsWith('/admin') || route.url.startsWith(BOARD_PATH)) return;
      // A guard alone would run only once the body had been read.
      route.onRequest = [addHeaders, route.method === 'POST' ? keys.hook('operator') : takeQuery];
    });
  }

  /** Bull Board brings its own routes as a Fastify plugin, which no guard covers. */
  onModuleInit(): void {
    const checkKey = this.keys.hook('viewer');
    const { keys } = this;
    const onRequest: onRequestHookHandler = function (request, reply, done) {
      if (request.routeOptions.url?.startsWith(`${BOARD_PATH}/api/`)) return checkKey.call(this, request, reply, done);
      refusalOfFile(keys, request).then((refusal) => (refusal ? refusal.send(reply) : done()), done);
    };
    this.http.fastify.register((scope) => board(scope.addHook('onRequest', onRequest), this.settings, this.shops));
  }
}
