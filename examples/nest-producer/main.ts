// A storefront that sends its orders to Stockade. It has no log-in, so it listens on loopback only.
//   npx tsc -p examples/nest-producer
//   REDIS_URL=$(cat .stockade/redis-url) node examples/nest-producer/dist/main.js
import 'reflect-metadata';
import { BullModule } from '@nestjs/bullmq';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { StockadeModule } from 'stockade/nest';
import { CheckoutController } from './checkout.controller.js';
import { QUEUE, TopUpController } from './top-up.controller.js';

const url = process.env.REDIS_URL;
if (!url) throw new Error('Set REDIS_URL');

@Module({
  imports: [
    StockadeModule.forRoot({ url }),
    // Only the plain queue needs these two.
    BullModule.forRoot({ connection: { url } }),
    BullModule.registerQueue({ name: QUEUE }),
  ],
  controllers: [CheckoutController, TopUpController],
})
class StorefrontModule {}

const app = await NestFactory.create(StorefrontModule, new FastifyAdapter(), { logger: ['warn', 'error'] });
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 4000, '127.0.0.1');
console.log(`The storefront is at ${await app.getUrl()}`);
