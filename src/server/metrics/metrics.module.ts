import { Controller, Get, Header, Inject, Module, Req, UseGuards } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { Registry } from 'prom-client';
import { ViewerGuard } from '../http/api-keys.js';
import { Metrics } from './metrics.js';

@Controller('metrics')
@UseGuards(ViewerGuard)
class MetricsController {
  constructor(@Inject(Metrics) private readonly metrics: Metrics) {}

  @Get()
  @Header('content-type', Registry.PROMETHEUS_CONTENT_TYPE)
  async scrape(@Req() { caller: { shop } }: FastifyRequest): Promise<string> {
    const text = await this.metrics.scrape();
    if (shop === undefined) return text;
    const isShown = (line: string) => !line || line.startsWith('#') || /[{,]shop="([^"]*)"/.exec(line)?.[1] === shop;
    return text.split('\n').filter(isShown).join('\n');
  }
}

@Module({ controllers: [MetricsController], providers: [Metrics], exports: [Metrics] })
export class MetricsModule {}
