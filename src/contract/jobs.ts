import { limits } from './limits.js';
import { isObject } from './parse.js';
import type { Outcome } from './results.js';

export const BATCH_JOB = 'batch';

/** The commands that a job carries, not yet checked, or what is wrong with the job as a whole. */
export function commandsOfJob(name: string, data: unknown): unknown[] | string {
  if (!isObject(data)) return 'data must be an object';
  if (name !== BATCH_JOB) {
    if (data.type !== undefined && data.type !== name) return "type must be left out or match the job's name";
    return [{ type: name, ...data }];
  }
  const unknownField = Object.keys(data).find((field) => field !== 'commands');
  if (unknownField !== undefined) return `${JSON.stringify(unknownField.slice(0, 100))} is not a known field`;
  if (!Array.isArray(data.commands) || data.commands.length > limits.commandsPerJob) {
    return `commands must be a list of at most ${limits.commandsPerJob} commands`;
  }
  return data.commands as unknown[];
}

export const TOO_LARGE = `a job may carry at most ${limits.jobBytes} bytes of JSON`;

export const fitsInJob = (data: unknown) => Buffer.byteLength(JSON.stringify(data)) <= limits.jobBytes;

/** The id of a job whose sender waits for it names the sender, so that the worker can answer it directly. */
export const awaitedJobId = (senderId: string, serial: number) => `reply~${senderId}~${serial}`;

export function senderOf(jobId: string): string | undefined {
  return jobId.startsWith('reply~') ? jobId.split('~')[1] : undefined;
}

/** What a worker publishes to the sender of a job. */
export type Reply = [jobId: string, outcomes: Outcome[]];
