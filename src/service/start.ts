import 'reflect-metadata';
import { type DynamicModule, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { Logger } from 'pino';
import type { Settings } from '../settings/service.js';
import { WorkerModule } from '../worker/worker.module.js';
import { Runtime } from './runtime.js';

export interface Service {
  /** Where HTTP listens. */
  url: string;
  /** Finishes the work in hand, then disconnects. */
  stop(): Promise<void>;
}

@Module({})
class ServiceModule {
  static register(runtime: Runtime): DynamicModule {
    return { module: ServiceModule, imports: [WorkerModule.register(runtime.settings.redis, runtime.workers)] };
  }
}

export async function startService(settings: Settings, log: Logger): Promise<Service> {
  const runtime = new Runtime(settings, log);
  await runtime.prepare().catch(async (error: unknown) => {
    await runtime.close();
    throw error;
  });
  const app = await NestFactory.create<NestFastifyApplication>(ServiceModule.register(runtime), new FastifyAdapter(), {
    logger: ['error'],
    abortOnError: false,
  });
  await app.listen(settings.port, settings.host);
  return {
    url: await app.getUrl(),
    async stop() {
      await app.close();
      await runtime.close();
    },
  };
}
