import { Inject, Module } from '@nestjs/common';
import { ApiKeys, ReaderGuard } from '../http/api-keys.js';
import { HttpServer } from '../http/fastify.js';
import { CommandsController } from './commands.controller.js';
import { DryRunsController } from './dry-runs.controller.js';
import { followersControllers } from './followers.controller.js';
import { DocsController } from './openapi/docs.controller.js';
import { readControllers } from './reads.controller.js';
import { ReadsService } from './reads.service.js';

@Module({
  controllers: [
    CommandsController,
    DryRunsController,
    ...readControllers,
    ...followersControllers('v1', ReaderGuard),
    DocsController,
  ],
  providers: [ReadsService],
})
export class ApiModule {
  constructor(@Inject(HttpServer) { fastify }: HttpServer, @Inject(ApiKeys) keys: ApiKeys) {
    // A hook checks a writer's key, since a guard would run only once the body had been read and parsed.
    fastify.addHook('onRoute', (route) => {
      const writes = route.method === 'POST' || route.method === 'DELETE';
      if (writes && route.url.startsWith('/v1/')) route.onRequest = keys.hook('writer');
    });
  }
}
