import { Controller, Get, Inject, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ApiKeys } from '../http/api-keys.js';
import { Problem } from '../http/problem.js';
import { Readiness } from './readiness.js';

/** What a caller without a key is told. */
const SUMMARY = {
  loss: 'stopped, because Redis has lost commits. Bring back the newer data, or run stockade accept-loss',
  worker: 'the worker is not fetching jobs',
  redis: 'Redis is away or unfit',
};

@Controller()
export class HealthController {
  constructor(
    @Inject(Readiness) private readonly readiness: Readiness,
    @Inject(ApiKeys) private readonly keys: ApiKeys,
  ) {}

  @Get('healthz')
  health() {
    return { status: 'ok' };
  }

  @Get('readyz')
  async ready(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const found = await this.readiness.problems();
    if (found.length === 0) return void reply.send({ status: 'ready' });
    const refused = await this.keys.refusal('viewer', request);
    const problems = refused
      ? found.map(({ shop, kind }) => `${shop}: ${SUMMARY[kind]}`)
      : found.filter(({ shop }) => request.caller.sees(shop)).map(({ shop, cause }) => `${shop}: ${cause}`);
    new Problem('unavailable', `Not ready. ${problems.join('; ')}`, { problems }).send(reply);
  }
}
