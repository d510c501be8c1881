import type { Redis } from 'ioredis';
import pLimit from 'p-limit';
import {
  archiveChannel,
  type ArchiveQuery,
  type ArchiveReply,
  type ArchiveRequest,
  type ArchiveSource,
  type Cell,
} from '../../contract/archive.js';
import { StockadeError } from '../../contract/errors.js';
import { keysOf } from '../../contract/names.js';
import { Session } from '../../redis/session.js';

/** The wait for each try. The second goes to every service, and outlasts a service's own wait for PostgreSQL. */
const PATIENCE_MS = [1_000, 7_000];
/** Redis drops a subscriber that has too much to read. */
const MOST_AT_ONCE = 16;

const NOBODY = 'The archive is needed, and no running service has STOCKADE_ARCHIVE_URL';

/** Asks the services for what has left Redis. It lasts as long as its session. */
class AskedArchive implements ArchiveSource {
  private readonly replyTo: string;
  private readonly everyone: string;
  /** The channel of the service that answered last. */
  private service: string | undefined;
  private readonly waiting = new Map<number, (reply?: ArchiveReply) => void>();
  private readonly limit = pLimit(MOST_AT_ONCE);
  private serial = 0;
  private listener: Promise<Session> | undefined;

  constructor(private readonly session: Session) {
    this.replyTo = keysOf(session.shop).replies + crypto.randomUUID();
    this.everyone = archiveChannel(session.redis.options.db);
    session.redis.once('end', () => void this.listener?.then((it) => it.close(), Boolean));
  }

  async read(query: ArchiveQuery): Promise<Cell[][]> {
    const reply = await this.limit(() => this.ask(query));
    if ('cells' in reply) return reply.cells;
    throw new StockadeError('unavailable', reply.problem);
  }

  private async ask(query: ArchiveQuery): Promise<ArchiveReply> {
    const { redis, shop, target } = this.session;
    await (this.listener ??= this.listen());
    const request: ArchiveRequest = { id: this.serial++, replyTo: this.replyTo, shop, query };
    let timer: NodeJS.Timeout | undefined;
    try {
      for (const ms of PATIENCE_MS) {
        const answered = new Promise<ArchiveReply | undefined>((resolve) => {
          this.waiting.set(request.id, resolve);
          clearTimeout(timer);
          timer = setTimeout(resolve, ms, undefined);
        });
        // A cluster's node counts only its own subscribers.
        const isHeard = (await redis.publish(this.service ?? this.everyone, JSON.stringify(request))) || target.cluster;
        const reply = isHeard ? await answered : undefined;
        this.service = reply && 'cells' in reply ? reply.from : undefined;
        if (reply) return reply;
      }
      throw new StockadeError('unavailable', NOBODY);
    } finally {
      clearTimeout(timer);
      this.waiting.delete(request.id);
    }
  }

  private async listen(): Promise<Session> {
    const { session } = this;
    try {
      const listener = await Session.open(session.target, session.shop);
      listener.redis.once('end', () => (this.listener = undefined));
      listener.redis.on('message', (_channel: string, message: string) => {
        const reply = JSON.parse(message) as ArchiveReply;
        this.waiting.get(reply.id)?.(reply);
      });
      await listener.redis.subscribe(this.replyTo).catch((error: unknown) => {
        listener.close();
        throw error;
      });
      if (!session.isOpen) listener.close();
      return listener;
    } catch (error) {
      this.listener = undefined;
      throw error;
    }
  }
}

const asked = new WeakMap<Session, AskedArchive>();

/** The archive behind a connection: PostgreSQL itself if this process has it, and otherwise a service that has. */
export function archiveOf(redis: Redis): ArchiveSource {
  const session = Session.of(redis);
  if (session.target.archive) return session.target.archive;
  if (!asked.has(session)) asked.set(session, new AskedArchive(session));
  return asked.get(session)!;
}

export const positionOf = ({ archiveId, tag, number }: ArchiveQuery['position']) => ({ archiveId, tag, number });
