import { Controller, Get, Inject, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ApiKeys } from '../http/api-keys.js';
import { Problem } from '../http/problem.js';
import { Readiness } from './readiness.js';

const STOPPED = 'stopped, because Redis has lost commits. Bring back the newer data, or run stockade accept-loss';

const shopOf = (problem: string) => problem.slice(0, problem.indexOf(':'));

/** A cause can name an address or a user of Redis, so a caller without a key gets only its kind. */
function withoutCause(problem: string): string {
  const shop = shopOf(problem);
  if (problem.includes('stockade accept-loss')) return `${shop}: ${STOPPED}`;
  return `${shop}: ${/the worker/.test(problem) ? 'the worker is not fetching jobs' : 'Redis is away or unfit'}`;
}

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
      ? found.map(withoutCause)
      : found.filter((problem) => request.caller.sees(shopOf(problem)));
    new Problem('unavailable', `Not ready. ${problems.join('; ')}`, { problems }).send(reply);
  }
}
