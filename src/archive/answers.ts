import { randomUUID } from 'node:crypto';
import { archiveChannel, type ArchiveReply, type ArchiveRequest, type ArchiveSource } from '../contract/archive.js';
import { messageOf } from '../contract/errors.js';
import { DEFAULT_SHOP } from '../contract/names.js';
import { isWithheld } from '../redis/errors.js';
import { subscribeOnceRoom } from '../redis/pressure.js';
import { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';

const RETRY_MS = 250;

/**
 * Reads the archive for clients, which have only Redis. One connection serves all shops: a request needs nothing of
 * its shop but the position that it carries, and on a cluster every node hears it.
 */
export class ArchiveAnswers {
  private session: Session | undefined;
  private isClosed = false;

  constructor(
    private readonly target: RedisTarget,
    private readonly archive: ArchiveSource,
    private readonly serves: (shop: string) => boolean,
  ) {}

  /** Resolves after the first try, with Redis's refusal if it made one. It keeps listening from then on. */
  async start(): Promise<string | undefined> {
    const again = () => setTimeout(() => this.isClosed || void this.start(), RETRY_MS).unref();
    try {
      const session = await this.listen();
      if (session.isOpen) session.redis.once('end', again);
      else again();
      return undefined;
    } catch (error) {
      this.session?.close();
      again();
      return isWithheld(error) ? messageOf(error) : undefined;
    }
  }

  close(): void {
    this.isClosed = true;
    this.session?.close();
  }

  private async listen(): Promise<Session> {
    const { redis } = (this.session = await Session.open(this.target, DEFAULT_SHOP));
    if (this.isClosed) throw new Error('Closed');
    const everyone = archiveChannel(redis.options.db);
    const from = `${everyone}:${randomUUID()}`;
    const answer = async (message: string) => {
      const { id, replyTo, shop, query } = JSON.parse(message) as ArchiveRequest;
      if (!this.serves(shop)) return;
      const found = await this.archive.read(query).then(
        (cells) => ({ cells }),
        (error: unknown) => ({ problem: messageOf(error) }),
      );
      await redis.publish(replyTo, JSON.stringify({ id, from, ...found } satisfies ArchiveReply));
    };
    // A client that gets no answer asks again.
    redis.on('message', (_channel: string, message: string) => void answer(message).catch(() => undefined));
    // Nobody hears it, but it shows that replies are allowed.
    await redis.publish(from, '');
    await subscribeOnceRoom(() => redis.subscribe(everyone, from));
    return this.session;
  }
}
