import type { Job, JobsOptions } from 'bullmq';
import { messageOf } from '../contract/errors.js';
import type { Connection } from '../redis/connection.js';
import type { Link } from '../redis/link.js';
import { luaBeside } from '../redis/lua.js';
import { bullmq } from './bullmq.js';

const SHIELD_PARENT = luaBeside(import.meta.url, 'shield-parent');

/** The options by which BullMQ takes a child that fails off its parent's list. */
const ON_FAILURE = [
  'failParentOnFailure',
  'continueParentOnFailure',
  'ignoreDependencyOnFailure',
  'removeDependencyOnFailure',
] as const;

const failureOptions = ({ opts }: Job<unknown>) => ON_FAILURE.filter((name) => opts[name]);
const keyOf = (job: Job<unknown>) => `${job.queueQualifiedName}:${job.id}`;

/** The jobs that had a pending or failed child when they were fetched. The fetch tells, so others cost nothing. */
export const heldByChildren = new WeakSet<Job<unknown>>();

/** Throws unless the job's flow, if it has one, lets it be decided now. BullMQ looks only when it completes a job. */
export async function checkFlow(link: Link, job: Job<unknown>): Promise<void> {
  if (job.parent) await checkParent(link, job);
  if (heldByChildren.has(job)) await checkChildren(link, job);
}

async function checkChildren(link: Link, job: Job<unknown>): Promise<void> {
  const [failed] = await link.persist(({ redis }) => redis.zrange(`${keyOf(job)}:unsuccessful`, '0', '0'));
  if (failed) {
    throw new bullmq.UnrecoverableError(
      `The command was not decided, because its child ${failed} failed: retry that first`,
    );
  }
  if (await job.moveToWaitingChildren(job.token!)) throw new bullmq.WaitingChildrenError();
}

/**
 * Fails a flow's child whose parent's queue this Redis user may not write to. BullMQ would find that out halfway
 * through finishing the child, which would then be in no list, with its parent waiting for ever.
 */
async function checkParent(link: Link, job: Job<unknown>): Promise<void> {
  const { id, queueKey } = job.parent!;
  const parentKey = `${queueKey}:${id}`;
  const denied = await link.persist(async ({ redis }) => {
    // Undoes `shieldParent`, or the child's completion would not reach its parent.
    if (!job.parentKey) await redis.hset(keyOf(job), 'parentKey', parentKey);
    try {
      // A write that changes nothing.
      await redis.srem(`${parentKey}:dependencies`, '');
      return false;
    } catch (error) {
      if (!messageOf(error).startsWith('NOPERM')) throw error;
      // Options such as `failParentOnFailure` would make failing the child write to the parent too.
      await redis.hset(keyOf(job), 'parent', JSON.stringify({ id, queueKey }));
      return true;
    }
  });
  if (!denied) return;
  throw new bullmq.UnrecoverableError(
    `The command was not decided, because the Redis user may not write to its parent's queue: grant ~${queueKey}:* and retry`,
  );
}

/**
 * BullMQ takes a child that is removed for one that has succeeded. After this, removing a failed job releases nothing.
 */
export async function shieldParent(redis: Connection, queue: { toKey(name: string): string }, jobId: string) {
  await redis.eval(SHIELD_PARENT, 2, queue.toKey('failed'), queue.toKey(jobId), jobId);
}

/** Whether the job has a parent that goes on waiting for it when it fails. */
export const blocksParent = (job: Job<unknown>) => !!job.parent && failureOptions(job).length === 0;

/** The options that make another job a child of this job's parent, on the same terms. */
export async function siblingOptions(redis: Connection, job?: Job<unknown>): Promise<JobsOptions> {
  if (!job?.parent?.id) return {};
  const { id, queueKey: queue } = job.parent;
  // BullMQ refuses a child whose parent has been removed.
  if (!(await redis.exists(`${queue}:${id}`))) return {};
  return { parent: { id, queue }, ...Object.fromEntries(failureOptions(job).map((name) => [name, true])) };
}
