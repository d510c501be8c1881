import type { Logger } from 'pino';
import { Reader } from '../../client/reader.js';
import { keysOf, REMOVED } from '../../contract/names.js';
import type { LossWatch } from '../../engine/loss-watch.js';
import { Warnings } from '../../queue/warnings.js';
import type { Connection } from '../../redis/connection.js';
import { readInfo } from '../../redis/info.js';
import type { Link } from '../../redis/link.js';
import { describeTarget, type RedisTarget } from '../../redis/target.js';
import { START } from '../../store/cursors.js';
import { describeHold, holdIfMoved, type Home } from '../../store/delivery-hold.js';
import { afresh, changeFollower, followerCursors, type FollowerId, kindOf, MIRROR } from '../../store/followers.js';
import { conversionProblem } from '../../store/format.js';
import { parseHead } from '../../store/head.js';
import { Alarms } from '../core/alarms.js';
import { Chores } from '../core/chores.js';
import { Feed } from './feed.js';
import { Follower, type Kind, TICK_MS } from './follower.js';
import { handler } from './handler.js';
import { webhook } from './webhooks/webhook.js';

/** A restore of PostgreSQL changes nothing in Redis, so the mirror of one sleeping shop after another looks for it. */
const MIRROR_CHECK_MS = 4_000;

export type Mirror = Kind & { target: string };

/** Finds a shop's followers, and runs those that no other process does. */
export class ShopFollowers {
  private readonly followers = new Map<FollowerId, Follower>();
  /** It connects only once there is a follower. */
  private readonly reader: Reader;
  private readonly chores: Chores;
  private readonly homes = new WeakMap<Connection, Home>();
  private heldSince: string | undefined;
  /** Where the journal ended at the last tick. */
  private last = START;
  private closed = false;

  constructor(
    private readonly target: RedisTarget,
    private readonly link: Link,
    private readonly mirror: Mirror | undefined,
    private readonly log: Logger,
    private readonly lossWatch?: LossWatch,
    private readonly alarms = new Alarms(),
  ) {
    this.reader = new Reader(target, link.shop);
    const warnings = new Warnings(log);
    this.chores = new Chores(
      link,
      (chore, error) => this.followers.size > 0 && warnings.warn(`Could not ${chore}`, error),
      alarms,
    );
  }

  start(): void {
    this.chores.repeat('look after the followers', TICK_MS, (redis) => this.tick(redis));
  }

  wake(): void {
    for (const { feed } of this.followers.values()) feed.wake();
  }

  /** Says whether every follower has caught up, or waits for an operator. */
  async settle(): Promise<boolean> {
    const { followers, alarms } = this;
    const isDone = (await this.chores.settle()) && [...followers.values()].every((it) => it.isDone(this.last));
    const others = alarms.countShops() - 1;
    const checkMs = MIRROR_CHECK_MS * (1 + 2 * others * Math.random());
    alarms.of('check the mirror').set(followers.has(MIRROR) ? checkMs : Infinity);
    return isDone;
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
    const mayDeliver = await this.mayDeliver(redis, cursors.size > 0);
    if (this.closed) return false;
    if (!mayDeliver) cursors.clear();
    for (const [id, follower] of followers) {
      if (cursors.has(id)) continue;
      followers.delete(id);
      void follower.close();
    }
    await Promise.all(
      [...cursors].map(async ([id, cursor]) => (followers.get(id) ?? this.add(id))?.tick(redis, cursor)),
    );
    if (!mayDeliver || !mirror || cursors.has(MIRROR)) return false;
    const fields = { cursor: START, target: mirror.target, settings: '{}', ...afresh() };
    return changeFollower(redis, keys, MIRROR, undefined, fields);
  }

  private async mayDeliver(redis: Connection, hasFollowers: boolean): Promise<boolean> {
    const { link, homes } = this;
    if (!hasFollowers && !this.mirror && homes.has(redis)) return false;
    const keys = keysOf(link.shop);
    // No event can be read yet, and a follower that tried would fail and back off.
    const [format, converting, head] = await redis.mget(keys.format, keys.converting, keys.head);
    if (format === REMOVED || conversionProblem(format, converting)) return false;
    this.last = parseHead(head).cursor;
    const home = homes.get(redis) ?? {
      address: describeTarget(this.target),
      process: (await readInfo(redis, 'server')).run_id ?? '',
    };
    // A webhook that a restore has just brought back must not start before this process has noticed the restore.
    const loss = hasFollowers && (await this.lossWatch?.check(await link.session()));
    const hold = await holdIfMoved(redis, keys, home, hasFollowers);
    homes.set(redis, home);
    if (hold && hold.since !== this.heldSince) this.log.warn(describeHold(link.shop, hold));
    if (!hold && this.heldSince) this.log.info('Delivery goes on');
    this.heldSince = hold?.since;
    return !loss && !hold;
  }

  private add(id: FollowerId): Follower | undefined {
    const kind = { webhook, handler, mirror: this.mirror }[kindOf(id)];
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
