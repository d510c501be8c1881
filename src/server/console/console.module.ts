import { Inject, Module, type OnModuleInit } from '@nestjs/common';
import type { Settings } from '../../settings/service.js';
import { SETTINGS } from '../core/tokens.js';
import { ApiKeys } from '../http/api-keys.js';
import { HttpServer } from '../http/http-server.js';
import { board } from './board.js';
import { ConsoleController } from './console.controller.js';

@Module({ controllers: [ConsoleController] })
export class ConsoleModule implements OnModuleInit {
  constructor(
    @Inject(HttpServer) private readonly http: HttpServer,
    @Inject(ApiKeys) private readonly keys: ApiKeys,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  /** Bull Board brings its own routes as a Fastify plugin, which no guard covers. */
  onModuleInit(): void {
    this.http.fastify.register((scope) => board(scope.addHook('onRequest', this.keys.hook('viewer')), this.settings));
  }
}
