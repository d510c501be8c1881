import type { FastifyRequest } from 'fastify';
import { unavailable } from '../../client/errors.js';
import { keysOf } from '../../contract/names.js';
import { id as idSchema } from '../../contract/values.js';
import { forEachUnfinishedJob } from '../../queue/backlog.js';
import { idsInJob } from '../../queue/stored-job.js';
import type { Link } from '../../redis/link.js';
import { requireServed } from '../../store/format.js';
import { prunedIds } from '../../store/id-sets.js';
import { readResult } from '../../tables/reads/results.js';
import { utf8 } from '../http/fastify.js';
import { Problem } from '../http/problem.js';

const HEADER = 'idempotency-key';
const ASCII = /^[ -~]*$/;
const QUOTED = /^"((?:[^"\\]|\\["\\])*)"$/;
/** The bound keeps the search short, and leaves room for any id in quotes. */
const REPEATED = /^(.{1,300}?)(?:, *\1)+$/;

const invalid = (message: string) => Problem.rejection('invalid', message);

/** The text of a structured-field string, as RFC 9651 writes it. Any other key stands for itself. */
const unquoted = (key: string) => QUOTED.exec(key)?.[1]!.replace(/\\(.)/g, '$1') ?? key;

/** Node reads a header's bytes as Latin-1. */
function decoded(header: string): string {
  if (ASCII.test(header)) return header;
  try {
    return utf8.decode(Buffer.from(header, 'latin1'));
  } catch {
    throw invalid('Idempotency-Key must be UTF-8; or give id in the body');
  }
}

export interface Key {
  /** With any repeats of the header joined by commas. */
  asSent: string;
  id: string;
  /** `7,7` on one line may be an id, or the id 7 from a proxy that sent it twice and another that joined the two. */
  isAmbiguous: boolean;
}

/** The request's Idempotency-Key, if it has one. */
export function idempotencyKeyOf({ headers, raw }: FastifyRequest): Key | undefined {
  const header = headers[HEADER] as string | undefined;
  if (header === undefined) return undefined;
  const asSent = decoded(header);
  if (!header.includes(',')) return { asSent, id: unquoted(asSent), isAmbiguous: false };

  const [first = '', ...others] = raw.headersDistinct[HEADER]!.map(decoded);
  const repeated = REPEATED.exec(first)?.[1];
  if (others.some((other) => unquoted(other) !== unquoted(first))) {
    throw invalid('Idempotency-Key was sent more than once, with different values');
  }
  return { asSent, id: unquoted(repeated ?? first), isAmbiguous: repeated !== undefined };
}

/** The ids in quotes or with repeats among the commands that have been queued and may yet be decided. */
async function findQueued(link: Link): Promise<Set<string>> {
  const { redis } = await link.session();
  const found = new Set<string>();
  await forEachUnfinishedJob(redis, link.shop, (name, data) => {
    for (const id of idsInJob(name, data, ['id'])) if (QUOTED.test(id) || REPEATED.test(id)) found.add(id);
  });
  return found;
}

async function wasDecided(link: Link, id: string): Promise<boolean> {
  const { redis } = await link.session();
  const keys = keysOf(link.shop);
  // Until a shop is converted, the id would look unused.
  await requireServed(redis, link.shop, true);
  if (await readResult(redis, keys, id)) return true;
  return (await prunedIds.find(redis, keys, [id])).has(id);
}

/**
 * Finds the id that a key stands for. Earlier releases stored a key just as it came, with its quotes or repeats, and a
 * command that was recorded or queued that way must not run again under the plain id.
 */
export class StoredKeys {
  private queued: Promise<Set<string>> | undefined;

  constructor(private readonly link: Link) {}

  async idOf({ asSent, id, isAmbiguous }: Key): Promise<string> {
    if (idSchema.safeParse(asSent).success && (await this.has(asSent))) return asSent;
    if (isAmbiguous)
      throw invalid('Idempotency-Key repeats a value on one line: send it once, in quotes, or as id in the body');
    return id;
  }

  private async has(id: string): Promise<boolean> {
    try {
      // The queue comes first: a job that has left it by then has its result.
      this.queued ??= findQueued(this.link).catch((error: unknown) => {
        this.queued = undefined;
        throw error;
      });
      return (await this.queued).has(id) || (await wasDecided(this.link, id));
    } catch (error) {
      throw unavailable(error);
    }
  }
}
