import { type DynamicModule, Inject, Module, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
import { APP_FILTER, HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { Runtime } from '../service/runtime.js';
import { commandRoutes } from './api/commands.js';
import { readRoutes } from './api/reads.js';
import { Drain } from './drain.js';
import { Gate } from './gate.js';
import { HealthController } from './health.controller.js';
import { ProblemFilter } from './problem.filter.js';
import { refuseStrays } from './strays.js';

@Module({ controllers: [HealthController] })
export class HttpModule implements OnModuleInit, OnModuleDestroy {
  private readonly server: FastifyInstance;
  private readonly drain: Drain;

  static register(runtime: Runtime): DynamicModule {
    return {
      module: HttpModule,
      providers: [
        { provide: Runtime, useValue: runtime },
        { provide: Gate, useValue: new Gate(runtime.settings) },
        { provide: APP_FILTER, useValue: new ProblemFilter(runtime.log) },
      ],
    };
  }

  constructor(
    @Inject(HttpAdapterHost) { httpAdapter }: HttpAdapterHost,
    @Inject(Runtime) private readonly runtime: Runtime,
    @Inject(Gate) private readonly gate: Gate,
  ) {
    this.server = httpAdapter.getInstance<FastifyInstance>();
    this.drain = new Drain(this.server);
  }

  onModuleInit(): void {
    const { server, runtime, gate, drain } = this;
    const servesApi = runtime.settings.role !== 'worker';
    refuseStrays(server, gate, drain, servesApi);
    if (!servesApi) return;
    commandRoutes(server, runtime.clients, gate, drain);
    readRoutes(server, runtime.clients, gate, drain);
  }

  /** Nest calls this before it stops the workers, which the requests in flight still need. */
  onModuleDestroy(): Promise<void> {
    return this.drain.close();
  }
}
