import { Body, Controller, Get, HttpCode, Inject, Param, Post, Query, Req, UseGuards } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { bounded } from '../../contract/declare.js';
import { keysOf } from '../../contract/names.js';
import { QueueWatch } from '../../queue/backlog.js';
import { discardJobs, retryJobs } from '../../queue/failed-jobs.js';
import { isPaused } from '../../queue/queue.js';
import { shopNowMs } from '../../redis/clock.js';
import { readArchiveStatus } from '../../store/archive/status.js';
import { QueryPipe } from '../api/query.pipe.js';
import { type Shop, Shops } from '../core/shops.js';
import { OperatorGuard } from '../http/api-keys.js';
import { checked } from '../http/problem.js';
import { ShopPipe, withSession } from '../http/shop-access.js';
import type { Status } from './answers.js';
import { failedJobs, failure } from './failed-jobs.js';
import { readHealth } from './health.js';

const jobsQuery = z.object({
  id: z.string().optional(),
  cursor: z.string().optional(),
  limit: bounded(1, 100).default(25),
});
const failureBody = z.object({ jobId: z.string('is required'), failedAt: z.string('is required') });

/** How a shop is running, which the contract does not cover. */
@Controller('admin/api/shops/:shop')
@UseGuards(OperatorGuard)
export class OperationController {
  private readonly watches: ReadonlyMap<string, QueueWatch>;

  constructor(@Inject(Shops) shops: Shops) {
    this.watches = shops.each(({ link }) => new QueueWatch(link));
  }

  @Get('status')
  status(@Param('shop', ShopPipe) shop: Shop): Promise<Status> {
    return withSession(shop, async (session) => {
      const [nowMs, queue, queuePaused, problem] = await Promise.all([
        shopNowMs(session.redis, keysOf(shop.name)),
        this.watches.get(shop.name)!.look(),
        isPaused(session.redis, shop.name),
        shop.lookout.problem(session),
        session.replication.freshen(),
      ]);
      return { nowMs, ...queue, queuePaused, problem: problem ?? session.replication.shortfall };
    });
  }

  /** Apart from the rest, since PostgreSQL may be slow to answer. */
  @Get('archive')
  async archive(@Param('shop', ShopPipe) shop: Shop) {
    return { found: await withSession(shop, ({ redis }) => readArchiveStatus(redis, keysOf(shop.name))) };
  }

  @Get('health')
  health(@Param('shop', ShopPipe) shop: Shop, @Req() { caller }: FastifyRequest) {
    return withSession(shop, (session) => readHealth(session, shop.name, { addresses: caller.shop === undefined }));
  }

  @Get('failed-jobs')
  failedJobs(@Param('shop', ShopPipe) shop: Shop, @Query(new QueryPipe(jobsQuery, 'ignore')) query: object) {
    const page = checked(jobsQuery, query);
    return withSession(shop, ({ redis }) => failedJobs(redis, shop.name, page));
  }

  @Post('failed-jobs/retry')
  @HttpCode(200)
  retry(@Param('shop', ShopPipe) shop: Shop, @Body() body: unknown, @Req() request: FastifyRequest) {
    return this.settle(shop, retryJobs, body, request);
  }

  @Post('failed-jobs/discard')
  @HttpCode(200)
  discard(@Param('shop', ShopPipe) shop: Shop, @Body() body: unknown, @Req() request: FastifyRequest) {
    return this.settle(shop, discardJobs, body, request);
  }

  /** The request names one failure of a job, so repeating it does nothing even if the job has failed again. */
  private settle(shop: Shop, act: typeof retryJobs, body: unknown, { caller }: FastifyRequest) {
    caller.require('manage');
    const { jobId, failedAt } = checked(failureBody, body);
    return withSession(shop, async (session) => {
      const job = await failure(session.redis, shop.name, jobId);
      const done = await act(session.redis, shop.name, job?.failedAt === failedAt ? [job] : []);
      await session.fenced();
      return { done: done.length > 0 };
    });
  }
}
