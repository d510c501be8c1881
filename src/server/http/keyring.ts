import { setTimeout as sleep } from 'node:timers/promises';
import { isFinal } from '../../client/errors.js';
import { Link } from '../../redis/link.js';
import { coalesced } from '../../redis/promises.js';
import type { RedisTarget } from '../../redis/target.js';
import { readKeys, readKeysStamp, type StoredKey } from '../../store/api-keys.js';
import { Caller } from './caller.js';

/** A copy is trusted for less than the two seconds within which a revocation holds. */
const AGE_MS = { due: 1_000, stale: 1_900 };
/** However many wrong keys arrive, Redis is asked no more often than this. */
const LEAST_GAP_MS = 50;
/** A copy that nobody has needed for so long is left to go stale. */
const UNUSED_MS = 5_000;

/** This process's copy of a shop's named keys. It reads nothing until one is shown, and keeps up while they are in use. */
export class Keyring {
  /** Its own, because a wait for replicas holds up a whole connection. */
  private readonly link: Link;
  private byHash = new Map<string, Caller>();
  private stamp: string | null = null;
  /** When the last read was sent, and the last that succeeded. */
  private askedAt = -Infinity;
  private readAt = -Infinity;
  private usedAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    target: RedisTarget,
    private readonly shop: string,
    private readonly report: (error: unknown) => void,
  ) {
    this.link = new Link(target, shop);
  }

  /** The key's holder, if the copy has it and is recent enough to be trusted. */
  known(hash: string): Caller | undefined {
    this.usedAt = performance.now();
    return this.usedAt - this.readAt < AGE_MS.stale ? this.byHash.get(hash) : undefined;
  }

  /** The same by a read that begins after the call. It throws if Redis cannot say. */
  async lookUp(hash: string): Promise<Caller | undefined> {
    await this.refresh();
    return this.byHash.get(hash);
  }

  close(): void {
    clearTimeout(this.timer);
    this.link.close();
  }

  /** For a shop that was removed. */
  revokeAll(): void {
    this.close();
    this.replace([]);
  }

  /** A long poll must still end when its key is revoked. */
  private get isInUse(): boolean {
    const isRecent = performance.now() - this.usedAt < UNUSED_MS;
    return [...this.byHash.values()].some(({ onRevoked }) => isRecent || onRevoked.size > 0);
  }

  private readonly refresh = coalesced(async () => {
    clearTimeout(this.timer);
    const earlyMs = this.askedAt + LEAST_GAP_MS - performance.now();
    if (earlyMs > 0) await sleep(earlyMs);
    this.askedAt = performance.now();
    try {
      await this.read();
    } catch (error) {
      if (!this.link.isClosed) this.report(error);
      throw error;
    } finally {
      if (this.isInUse && !this.link.isClosed) {
        const dueMs = Math.max(this.askedAt + AGE_MS.due - performance.now(), 0);
        this.timer = setTimeout(() => void this.refresh().catch(() => undefined), dueMs).unref();
      }
    }
  });

  private read(): Promise<void> {
    return this.link.use(async (session) => {
      const sentAt = performance.now();
      const stamp = await readKeysStamp(session.redis, this.shop);
      const changed = stamp === this.stamp ? undefined : await readKeys(session.redis, this.shop);
      // A primary that has been replaced would go on showing a key that its successor has revoked.
      await session.fenced();
      if (changed) this.replace(changed);
      this.stamp = stamp;
      this.readAt = sentAt;
    }, isFinal);
  }

  private replace(keys: StoredKey[]): void {
    const before = this.byHash;
    this.byHash = new Map(
      keys.map(({ hash, scopes, name }) => [hash, before.get(hash) ?? new Caller(scopes, name, this.shop)]),
    );
    for (const [hash, caller] of before) if (!this.byHash.has(hash)) caller.revoke();
  }
}
