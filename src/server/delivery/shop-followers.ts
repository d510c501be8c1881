import type { Logger } from 'pino';
import { Reader } from '../../client/reader.js';
import { keysOf } from '../../contract/names.js';
import { Warnings } from '../../queue/warnings.js';
import type { Connection } from '../../redis/connection.js';
import type { Link } from '../../redis/link.js';
import type { RedisTarget } from '../../redis/target.js';
import { START } from '../../store/cursors.js';
import { afresh, changeFollower, followerCursors, type FollowerId, kindOf, MIRROR } from '../../store/followers.js';
import { Chores } from '../core/chores.js';
import { Feed } from './feed.js';
import { Follower, type Kind, TICK_MS } from './follower.js';
import { webhook } from './webhooks/webhook.js';

export type Mirror = Kind & { target: string };

/** Finds a shop's followers, and runs those that no other process does. */
export class ShopFollowers {
  private readonly followers = new Map<FollowerId, Follower>();
  /** It connects only once there is a follower. */
  private readonly reader: Reader;
  private readonly chores: Chores;
  private closed = false;

  constructor(
    target: RedisTarget,
    private readonly link: Link,
    private readonly mirror: Mirror | undefined,
    private readonly log: Logger,
  ) {
    this.reader = new Reader(target, link.shop);
    const warnings = new Warnings(log);
    this.chores = new Chores(
      link,
      (chore, error) => this.followers.size > 0 && warnings.warn(`Could not ${chore}`, error),
    );
  }

  start(): void {
    this.chores.repeat('look after the followers', TICK_MS, (redis) => this.tick(redis));
  }

  wake(): void {
    for (const { feed } of this.followers.values()) feed.wake();
  }

  async close(): Promise<void> {
    this.closed = true;
    this.chores.stop();
    await Promise.all([...this.followers.values()].map((follower) => follower.close()));
    await this.reader.close();
  }

  private async tick(redis: Connection): Promise<boolean> {
    const { followers, mirror } = this;
    const keys = keysOf(this.link.shop);
    const cursors = new Map(await followerCursors(redis, keys));
    if (this.closed) return false;
    for (const [id, follower] of followers) {
      if (cursors.has(id)) continue;
      followers.delete(id);
      void follower.close();
    }
    await Promise.all(
      [...cursors].map(async ([id, cursor]) => (followers.get(id) ?? this.add(id))?.tick(redis, cursor)),
    );
    if (!mirror || cursors.has(MIRROR)) return false;
    const fields = { cursor: START, target: mirror.target, settings: '{}', ...afresh() };
    return changeFollower(redis, keys, MIRROR, undefined, fields);
  }

  private add(id: FollowerId): Follower | undefined {
    const kind = { webhook, mirror: this.mirror }[kindOf(id)];
    if (!kind) return undefined;
    const follower = new Follower(
      id,
      kind,
      this.link,
      new Feed(this.link, this.reader),
      this.log.child({ follower: id }),
    );
    this.followers.set(id, follower);
    return follower;
  }
}
