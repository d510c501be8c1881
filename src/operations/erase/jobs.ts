import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from '../../contract/commands.js';
import { BATCH_JOB, commandsOfJob, fitsInJob, isClientJob, readJobData } from '../../contract/jobs.js';
import { packRows } from '../../contract/packing.js';
import { isInvalid, isObject, parseCommand, parseShape } from '../../contract/parse.js';
import { id } from '../../contract/values.js';
import type { Engine } from '../../engine/engine.js';
import { queueKey } from '../../queue/keys.js';
import { forEachJob, jobIdPages } from '../../queue/stored-job.js';
import type { Connection } from '../../redis/connection.js';
import { luaBeside } from '../../redis/lua.js';
import { eraseCommand, leadsFollowedBy, leadsOpenedBy, leadTo, noteIfAbout } from '../../rules/erasure/commands.js';
import type { Erasure } from '../../rules/erasure/erasure.js';
import { noteDigests } from '../../rules/erasure/stored.js';
import { digestOf } from '../../store/digest.js';
import { countWorkers } from '../../store/workers.js';
import { format1DigestOf } from '../../tables/format-1-digest.js';
import { runAll } from '../own-engine.js';
import type { Finder } from './finder.js';

const REPLACE_JOB = luaBeside(import.meta.url, 'replace-job');

/** Longer than the lock of a dead worker's job lasts. */
const WAIT_FOR_WORKER_MS = 40_000;
const WAIT_FOR_OUTCOMES_MS = 10_000;

interface ErasedJob {
  data: unknown;
  isChanged: boolean;
  /** Each changed command's id, and its digests from before and after. */
  digests: [id: string, digests: string[]][];
}

/** A command that has yet to be decided, and could then turn out to be about the users. */
interface Unsure {
  jobId: string;
  name: string;
  commandId: string;
  leads: string[];
}

/** False if the field has changed since it was read, or the job is gone. */
export const replaceInJob = async (redis: Connection, key: string, field: string, was: string | Buffer, now: string) =>
  (await redis.eval(REPLACE_JOB, 1, key, field, was, now)) === 1;

const differs = (one: unknown, other: unknown) => JSON.stringify(one) !== JSON.stringify(other);

/** A job without the users' text, if it is about them. A valid command keeps its effect, and a malformed one stays so. */
function erasedJob(erasure: Erasure, jobId: string, name: string, text: string): ErasedJob | undefined {
  const stored = readJobData(text);
  const inputs = commandsOfJob(name, stored);
  const fromClient = isClientJob(jobId);
  if (typeof inputs === 'string') {
    const mayBeAbout = !fromClient && [...erasure.users].some((userId) => text.includes(userId));
    return mayBeAbout ? { data: null, isChanged: text !== 'null', digests: [] } : undefined;
  }

  let isAbout = false;
  const digests: ErasedJob['digests'] = [];
  const erased = inputs.map((input) => {
    if (!isObject(input) || !noteIfAbout(erasure, input)) return input;
    isAbout = true;
    const before = (fromClient ? parseShape : parseCommand)(input);
    // Without its metadata, an invalid command could become valid. A client's is invalid only if a later version sent it.
    if (isInvalid(before) && !fromClient) return { type: input.type, id: before.id, erased: true };
    const output = eraseCommand(erasure, input);
    if (isInvalid(before) || !differs(output, input)) return output;
    digests.push([before.id, [digestOf(before), format1DigestOf(before), digestOf(parseShape(output) as Command)]]);
    return output;
  });
  if (!isAbout) return undefined;
  const isPacked = fromClient && 'packed' in (stored as object);
  const data =
    name !== BATCH_JOB ? erased[0] : isPacked ? { packed: packRows(erased as object[]) } : { commands: erased };
  return { data, isChanged: differs(erased, inputs), digests };
}

/** Erases the users from the data of every job, whatever its state. */
export class JobEraser {
  readonly changed = new Set<string>();
  /** Those that would be too large once they were packed anew. */
  readonly left = new Set<string>();
  private unsure: Unsure[] = [];
  /** The leads that the users' own undecided commands would open. */
  private readonly opening = new Set<string>([leadTo.anyone]);
  private waitUntil: number | undefined;

  constructor(
    private readonly redis: Connection,
    private readonly shop: string,
    private readonly engine: Engine,
    private readonly erasure: Erasure,
    private readonly finder: Finder,
  ) {}

  /** Ends once no worker holds one of the jobs as it was. */
  async run(): Promise<void> {
    const { redis, shop, erasure } = this;
    this.unsure = [];
    for await (const jobIds of jobIdPages(redis, shop)) {
      await forEachJob(redis, shop, jobIds, async ({ jobId, name, data }) => {
        const inputs = commandsOfJob(name, readJobData(data));
        const commands = typeof inputs === 'string' ? [] : inputs.filter(isObject);
        await this.finder.presumePruned(commands);
        if (commands.length > 0 && (await this.isUndecided(jobId))) this.noteLeads(jobId, name, commands);
        const job = erasedJob(erasure, jobId, name, data);
        // A plug-in may decide by what the command is about to lose.
        if (job?.digests.length && erasure.plugins.size > 0) await this.awaitOutcome(jobId);
        if (job) await this.erase(jobId, name);
      });
    }
  }

  /**
   * Sees to the jobs of the last run that only their outcome can tie to the users. Workers get a while to decide
   * them, after which the journal tells. Those that still wait lose their metadata, since nobody will look again.
   */
  async settle(): Promise<void> {
    if (this.unsure.length === 0) return;
    const open = new Set([...this.opening, ...(await this.finder.readLeads())]);
    this.waitUntil = undefined;
    const undecided = new Map<string, string>();
    for (const { jobId, name, commandId, leads } of this.unsure) {
      if (!leads.some((lead) => open.has(lead))) continue;
      await this.awaitOutcome(jobId);
      if (!(await this.isUndecided(jobId))) continue;
      this.erasure.presumed.add(commandId);
      undecided.set(jobId, name);
    }
    for (const [jobId, name] of undecided) await this.erase(jobId, name);
  }

  /** All jobs share one wait. */
  private async awaitOutcome(jobId: string): Promise<void> {
    while (await this.isUndecided(jobId)) {
      this.waitUntil ??= performance.now() + WAIT_FOR_OUTCOMES_MS;
      if (performance.now() > this.waitUntil || (await countWorkers(this.redis, this.engine.keys)) === 0) return;
      await sleep(20);
    }
  }

  private noteLeads(jobId: string, name: string, commands: Record<string, unknown>[]): void {
    for (const command of commands) {
      if (noteIfAbout(this.erasure, command)) {
        for (const lead of leadsOpenedBy(this.erasure, command)) this.opening.add(lead);
        continue;
      }
      const [commandId, leads] = [id.safeParse(command.id).data, leadsFollowedBy(command)];
      if (commandId && leads.length > 0) this.unsure.push({ jobId, name, commandId, leads });
    }
  }

  /** A job that has failed may yet be retried. */
  private async isUndecided(jobId: string): Promise<boolean> {
    const { redis, shop } = this;
    const [exists, completedAt] = await Promise.all([
      redis.exists(queueKey(redis, shop, jobId)),
      redis.zscore(queueKey(redis, shop, 'completed'), jobId),
    ]);
    return exists === 1 && completedAt === null;
  }

  private async erase(jobId: string, name: string): Promise<void> {
    while (!(await this.replace(jobId, name)));
    await this.awaitWorker(jobId);
  }

  /** False if the job changed meanwhile. It is compared as bytes, since a producer's data need not be valid UTF-8. */
  private async replace(jobId: string, name: string): Promise<boolean> {
    const { redis, shop } = this;
    const key = queueKey(redis, shop, jobId);
    const bytes = await redis.hgetBuffer(key, 'data');
    const job = bytes && erasedJob(this.erasure, jobId, name, bytes.toString());
    if (!job?.isChanged) return true;
    if (!fitsInJob(job.data)) return Boolean(this.left.add(jobId));
    if (await this.isUndecided(jobId))
      await runAll(
        this.engine,
        job.digests.map((noted) => noteDigests(...noted)),
      );
    const replaced = await replaceInJob(redis, key, 'data', bytes!, JSON.stringify(job.data));
    if (replaced) this.changed.add(jobId);
    return replaced;
  }

  private async awaitWorker(jobId: string): Promise<void> {
    const deadline = performance.now() + WAIT_FOR_WORKER_MS;
    while (await this.redis.exists(queueKey(this.redis, this.shop, `${jobId}:lock`))) {
      if (performance.now() > deadline) throw new Error(`A worker has not finished job ${JSON.stringify(jobId)}`);
      await sleep(20);
    }
  }
}
