import type { Job } from 'bullmq';
import { clientJobId, newSenderId } from '../contract/jobs.js';
import { type Origin, originsOption } from '../contract/origins.js';
import type { Link } from '../redis/link.js';
import { siblingOptions } from './flows.js';
import { keepQueued, withQueue } from './queue.js';

/**
 * Gives each command of a batch that could not be decided a job of its own, to fail or wait where it can be seen.
 * The batch will complete, so its parent, if it has one, gets these jobs to wait for.
 */
export function setAside(link: Link, commands: unknown[], origins: Origin[] = [], batch?: Job<unknown>): Promise<void> {
  const senderId = newSenderId();
  const jobs = (commands as { type: string }[]).map(({ type, ...data }, i) => ({
    name: type,
    data,
    opts: { jobId: clientJobId(senderId, i, 1, false), ...originsOption([{ size: 1, origin: origins[i] }]) },
  }));
  return link.persist(async (session) => {
    const flow = await siblingOptions(session.redis, batch);
    const inFlow = jobs.map((job) => ({ ...job, opts: { ...job.opts, ...flow } }));
    await withQueue(session.redis, link.shop, (queue) => queue.addBulk(inFlow));
    await Promise.all(jobs.map(({ opts }) => keepQueued(session.redis, link.shop, opts.jobId)));
    await session.fenced();
  });
}
