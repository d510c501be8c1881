import { limits } from './limits.js';
import { unpackRows } from './packing.js';
import { HIDDEN_NAME, isFieldName, isObject } from './parse.js';

export const BATCH_JOB = 'batch';

/** Stands for the data of a job that has none worth looking at. */
export class Unreadable {
  constructor(readonly problem: string) {}
}

/** Spaces and escapes do not count toward the limit, and could make the text this many times longer. */
const MOST_PADDING = 8;

/** A job's data from the text that Redis holds. It quotes nothing, since the text may hold codes. */
export function readJobData(text: string): unknown {
  if (text.length > MOST_PADDING * limits.jobBytes) return new Unreadable(TOO_LARGE);
  try {
    const data: unknown = JSON.parse(text);
    return Buffer.byteLength(text) <= limits.jobBytes || fitsInJob(data) ? data : new Unreadable(TOO_LARGE);
  } catch (error) {
    return new Unreadable(error instanceof SyntaxError ? 'data must be JSON' : 'data is nested too deeply');
  }
}

/** The commands of a batch, not yet checked, or what is wrong with the batch as a whole. */
export function commandsOfBatch(data: Record<string, unknown>, field = 'commands'): unknown[] | string {
  const unknownField = Object.keys(data).find((other) => other !== field);
  if (unknownField !== undefined)
    return `${isFieldName(unknownField) ? `"${unknownField}"` : HIDDEN_NAME} is not a known field`;
  const commands = data[field];
  if (Array.isArray(commands) && commands.length <= limits.commandsPerJob) return commands as unknown[];
  return `${field} must be a list of at most ${limits.commandsPerJob} commands`;
}

/** The same for any job. Our own client sends its large batches as `packed`. */
export function commandsOfJob(name: string, data: unknown): unknown[] | string {
  if (data instanceof Unreadable) return data.problem;
  if (!isObject(data)) return 'data must be an object';
  if (name !== BATCH_JOB) {
    if (data.type !== undefined && data.type !== name) return "type must be left out or match the job's name";
    return [{ type: name, ...data }];
  }
  if (data.packed === undefined) return commandsOfBatch(data);
  const packed = commandsOfBatch(data, 'packed');
  return typeof packed === 'string' ? packed : (unpackRows(packed) ?? 'packed must hold rows as the client packs them');
}

/** How the failure of a malformed job begins. Unlike other failed jobs, it holds nothing worth retrying. */
export const MALFORMED = 'invalid: ';

export const TOO_LARGE = `a job may carry at most ${limits.jobBytes} bytes of JSON`;

export const fitsInJob = (data: unknown) => Buffer.byteLength(JSON.stringify(data)) <= limits.jobBytes;

export const newSenderId = () => Buffer.from(crypto.getRandomValues(new Uint8Array(12))).toString('hex');

/**
 * The id of a client's job. It names a sender that waits, so that the worker can answer it directly, and ends
 * with the number of commands, so that a backlog can be sized up without opening its jobs.
 */
export function clientJobId(senderId: string, serial: number, commands: number, awaited: boolean): string {
  return `${awaited ? 'reply~' : ''}${senderId}~${serial}~${commands}`;
}

/** Such a job holds only commands that passed the checks of the client's own version, which may be a later one. */
export const isClientJob = (jobId: string) => /^(reply~)?[0-9a-f]{24}~\d+~\d+$/.test(jobId);

export function senderOf(jobId: string): string | undefined {
  return jobId.startsWith('reply~') ? jobId.split('~')[1] : undefined;
}

/** The option of a job that holds several calls. Its sender sends again whichever of them the reply leaves out. */
export interface SharedOption {
  shared?: true;
  /** Each call is one command, so none need wait for another. */
  lone?: true;
}

/** What a worker publishes to the sender of a job. */
export type Reply = [jobId: string, packedOutcomes: unknown[]];
