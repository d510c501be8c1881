import { Controller, Get, Inject, Module, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ApiKeys } from '../http/api-keys.js';
import { Problem } from '../http/problem.js';
import { Readiness, type Unready } from './readiness.js';

/** What a caller without a key is told. The progress of a conversion is no secret. */
const SUMMARY: Record<Exclude<Unready['kind'], 'converting'>, string> = {
  away: 'Redis is away, or is not a primary',
  refused: "Redis refuses the service's login, certificate or settings",
  version: 'Redis is older than 7.0',
  commands: 'Redis, or a proxy before it, refuses a command that is needed',
  eviction: 'eviction is on, so Redis may drop keys. Set maxmemory-policy to noeviction',
  persistence: 'Redis could lose writes. Check appendonly, appendfsync and no-appendfsync-on-rewrite',
  replicas: 'a replica that must acknowledge writes is missing',
  full: 'Redis is out of memory or disk',
  format: 'the shop needs a later version of Stockade',
  plugins: 'the shop has a plug-in that this worker lacks, or has in another version',
  prefix: "the shop's queue is not under this service's STOCKADE_QUEUE_PREFIX",
  commits: 'commits are held up',
  loss: 'stopped, because Redis has lost commits. Bring back the newer data, or run stockade accept-loss',
  worker: 'the worker is not fetching jobs',
};

/** One server's trouble is that of all its shops. */
const MOST_PROBLEMS = 20;

@Controller()
class HealthController {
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
      ? found.map(({ shop, kind, cause }) => `${shop}: ${kind === 'converting' ? cause : SUMMARY[kind]}`)
      : found.filter(({ shop }) => request.caller.sees(shop)).map(({ shop, cause }) => `${shop}: ${cause}`);
    const more = problems.splice(MOST_PROBLEMS).length;
    if (more > 0) problems.push(`and ${more} more`);
    new Problem('unavailable', `Not ready. ${problems.join('; ')}`, { problems }).send(reply);
  }
}

@Module({ controllers: [HealthController], providers: [Readiness], exports: [Readiness] })
export class HealthModule {}
