import { setTimeout as sleep } from 'node:timers/promises';
import { keysOf, REMOVED } from '../../contract/names.js';
import type { Connection } from '../../redis/connection.js';
import { isMoving } from '../../redis/errors.js';
import type { RedisTarget } from '../../redis/target.js';
import { LASTS_MS } from '../../redis/policy.js';
import { Topology } from '../../redis/topology.js';
import { Tracker } from '../../redis/tracker.js';
import { PRESENCE_KEY, readMarks, renewPresence } from './marks.js';
import type { Shop } from './shop.js';
import { type Urgency, Wakings } from './wakings.js';

const TICK_MS = 100;
const LOOK_MS = 1_000;
/** Long enough for the upkeep that follows work, such as trimming its jobs. */
const QUIET_MS = 5_000;
/** Once so many shops are awake, each sleeps as soon as it is done. That bounds what a burst takes. */
const CROWD = { shops: 32, quietMs: 200 };
/** For so long after it was woken, a shop that may sleep at once is looked at on every tick. */
const HURRY_MS = 3_000;
/** The service renews its presence in one sleeping shop after another, at a fixed rate. More shops make a longer round. */
const ROUND = { shopsPerSecond: 14, shortestMs: 2_300 };
/** For a Redis that refuses CLIENT TRACKING. */
const POLLS_PER_SECOND = 100;
const RECONNECT_MS = 500;
const LEAVE_WITHIN_MS = 500;

const SHOP_OF_KEY = /stockade[:-]\{(.*?)\}/;

/** What is known of one shop. */
class Watched {
  tracker: Tracker | undefined;
  seen: { marks: string; head: string; signature: string; delayedAtMs: number } | undefined;
  /** Whether Redis may have something new, or has yet to be asked to tell of it. */
  isStale = true;
  isLooking = false;
  lookedAt = -Infinity;
  wokenAt = -Infinity;
  /** Whether it is awake only for a check. */
  isChecked = false;
  renewedAt = -Infinity;
  workers = 0;
  /** What was read of it since it last changed. */
  remembered: Map<string, Promise<unknown>> | undefined;

  constructor(readonly shop: Shop) {}
}

/** Wakes a process's shops when they have work, and lets them sleep when they have none, on one connection a primary. */
export class Watch {
  /** The id by which the process's worker counts as present, if it has one. */
  workerId: string | undefined;
  readonly wakings = new Wakings<Shop>((shop, urgency) => this.open(shop, urgency));
  private readonly byName = new Map<string, Watched>();
  /** The next in the round comes first. */
  private readonly round = new Set<Watched>();
  private readonly trackers = new Map<string, Promise<Tracker>>();
  /** How many shops of the round may be renewed now. */
  private credit = 0;
  private awake = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly target: RedisTarget,
    private readonly onRemoval: () => void,
  ) {}

  add(shop: Shop): void {
    const watched = new Watched(shop);
    this.byName.set(shop.name, watched);
    this.round.add(watched);
  }

  delete({ name }: Shop): void {
    this.round.delete(this.byName.get(name)!);
    this.byName.delete(name);
  }

  /** Resolves once it has tried to look at every shop. */
  async start(): Promise<void> {
    this.timer = setInterval(() => this.tick(), TICK_MS).unref();
    await Promise.all([...this.round].map((watched) => this.visit(watched)));
  }

  /** The sleeping shops would otherwise go on counting this service for as long as two rounds. */
  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.timer = undefined;
    const worker = this.workerId === undefined ? undefined : { id: this.workerId, presentMs: 0 };
    const leaving = [...this.round].flatMap(({ shop, tracker }) =>
      tracker ? renewPresence(tracker.redis, this.target, shop.name, LASTS_MS, worker) : [],
    );
    await Promise.race([Promise.allSettled(leaving), sleep(LEAVE_WITHIN_MS, undefined, { ref: false })]);
    for (const opening of this.trackers.values()) opening.then(({ redis }) => redis.close()).catch(() => undefined);
  }

  /** The same for all shops of one primary. */
  primaryOf({ name }: Shop): unknown {
    return this.byName.get(name)?.tracker;
  }

  /** How many workers a sleeping shop had at its last turn in the round. */
  workersOf({ name }: Shop): number {
    return this.byName.get(name)?.workers ?? 0;
  }

  /** Reads something of a sleeping shop, and reads it again only once a key of the shop has changed. */
  async remember<T>({ name }: Shop, what: string, read: (redis: Connection) => Promise<T>): Promise<T> {
    const watched = this.byName.get(name);
    if (!watched) throw new Error(`Shop "${name}" was removed`);
    const { redis } = await this.trackerOf(watched);
    const remembered = (watched.remembered ??= new Map<string, Promise<unknown>>());
    if (!remembered.has(what)) remembered.set(what, read(redis));
    return remembered.get(what)!.catch((error: unknown) => {
      remembered.delete(what);
      throw error;
    }) as Promise<T>;
  }

  private tick(): void {
    const [now, nowMs] = [performance.now(), Date.now()];
    let awake = 0;
    for (const watched of this.round) {
      const { shop, seen, tracker } = watched;
      if (shop.isAwake) awake++;
      const isDue = seen && seen.delayedAtMs <= nowMs + TICK_MS && !shop.isWideAwake;
      if (isDue) this.wake(watched, 'work');
      if (seen && tracker && seen.signature !== tracker.signature) watched.isStale = true;
      if (now - watched.lookedAt >= this.pauseMs(watched, now)) void this.visit(watched);
    }
    this.awake = awake;

    this.credit = (this.credit % 1) + (ROUND.shopsPerSecond * TICK_MS) / 1000;
    for (const watched of this.round) {
      if (this.credit < 1 || now - watched.renewedAt < ROUND.shortestMs) break;
      this.credit--;
      void this.renew(watched);
    }
  }

  /** How long after one look at a shop the next is due. */
  private pauseMs({ shop, isStale, isChecked, wokenAt, tracker }: Watched, now: number): number {
    const isHurried = (isChecked || this.awake > CROWD.shops) && now - wokenAt < HURRY_MS;
    const everyMs = isHurried && shop.isAwake ? 0 : shop.isAwake || isStale ? LOOK_MS : Infinity;
    const isPolled = tracker && !tracker.isTracking && !shop.isWideAwake;
    return isPolled ? Math.min(everyMs, ((this.round.size - 1) * 1000) / POLLS_PER_SECOND) : everyMs;
  }

  private readonly onChange = (keys?: string[]): void => {
    const named = keys?.flatMap((key) => (PRESENCE_KEY.test(key) ? [] : (SHOP_OF_KEY.exec(key)?.[1] ?? [])));
    for (const name of named ?? this.byName.keys()) {
      const watched = this.byName.get(name);
      if (!watched) continue;
      [watched.isStale, watched.remembered] = [true, undefined];
      if (!watched.shop.isWideAwake) void this.visit(watched);
    }
  };

  private wake(watched: Watched, urgency: Urgency): void {
    watched.wokenAt = performance.now();
    if (urgency === 'work') watched.isChecked = false;
    watched.shop.wake(urgency);
  }

  private async open(shop: Shop, urgency: Urgency): Promise<void> {
    const watched = this.byName.get(shop.name);
    if (watched?.shop !== shop) return;
    [watched.wokenAt, watched.isChecked] = [performance.now(), urgency === 'check'];
    await shop.open();
    if (urgency === 'work') return;
    await this.visit(watched);
    // Most have nothing to do, and a check should not leave them all awake together.
    while (shop.isAwake && performance.now() - watched.wokenAt < HURRY_MS) await sleep(10, undefined, { ref: false });
  }

  /** Looks at a shop, and wakes it or lets it sleep. After a failure the next tick tries again. */
  private async visit(watched: Watched): Promise<void> {
    if (watched.isLooking || !this.timer) return;
    watched.isLooking = true;
    try {
      do await this.look(watched);
      while (watched.isStale && !watched.shop.isWideAwake);
      const quietMs = this.awake > CROWD.shops ? CROWD.quietMs : QUIET_MS;
      void watched.shop.sleepAfter(quietMs, () => this.afterSleep(watched));
    } catch (error) {
      watched.isStale = true;
      if (isMoving(error)) watched.tracker = undefined;
    } finally {
      [watched.isLooking, watched.lookedAt] = [false, performance.now()];
    }
  }

  /** A shop that is wide awake ignores Redis's notices, and its worker's presence lasts only seconds. Both change now. */
  private afterSleep(watched: Watched): void {
    watched.isStale = true;
    void this.visit(watched);
    if (!watched.shop.isAwake || this.workerId) void this.renew(watched);
  }

  private async look(watched: Watched): Promise<void> {
    const { shop, seen, tracker: before } = watched;
    const tracker = await this.trackerOf(watched);
    const { signature } = tracker;
    [watched.isStale, watched.remembered] = [false, undefined];
    const [{ marks, head, format, isBusy, delayedAtMs }] = await Promise.all([
      readMarks(tracker.redis, shop.name),
      // After an outage its presence may have run out.
      tracker !== before && this.renew(watched),
    ]);
    watched.seen = { marks, head, signature, delayedAtMs };
    if (format === REMOVED) this.onRemoval();
    else if (isBusy || (seen && seen.marks !== marks)) this.wake(watched, 'work');
    else if (seen?.signature !== signature) this.wake(watched, 'check');
  }

  /** Renews the service's presence in a shop. That also finds a commit or job that Redis's tracking has missed. */
  private async renew(watched: Watched): Promise<void> {
    const { shop, tracker } = watched;
    if (!this.round.delete(watched)) return;
    this.round.add(watched);
    watched.renewedAt = performance.now();
    if (!tracker?.isOpen || !this.timer || (shop.isWideAwake && tracker.isTracking)) return;

    const { redis } = tracker;
    const lastsMs = Math.max(LASTS_MS, Math.round((2 * this.round.size * 1000) / ROUND.shopsPerSecond));
    const presentMs = shop.retired ? 0 : shop.isWideAwake ? LASTS_MS : lastsMs;
    const worker = this.workerId === undefined ? undefined : { id: this.workerId, presentMs };
    try {
      const [, found] = await Promise.all([
        // The write that follows shows whether Redis tells of changes.
        tracker.isTracking || redis.exists(keysOf(shop.name).replicated),
        renewPresence(redis, this.target, shop.name, lastsMs, worker),
      ]);
      watched.workers = found?.workers ?? 0;
      if (found && (found.isBusy || found.head !== watched.seen?.head)) watched.isStale ||= !watched.isLooking;
    } catch {
      watched.isStale ||= !watched.isLooking;
    }
  }

  private async trackerOf(watched: Watched): Promise<Tracker> {
    if (watched.tracker?.isOpen) return watched.tracker;
    const { target, trackers } = this;
    const { name } = watched.shop;
    const address = target.cluster ? await Topology.of(target)!.locate(name) : '';
    if (!this.timer) throw new Error('The service is not running');
    if (!trackers.has(address)) {
      const opening = Tracker.open(target, name, this.onChange);
      trackers.set(address, opening);
      const forget = () => trackers.delete(address);
      opening.then(
        ({ redis }) => redis.prependOnceListener('end', forget),
        () => setTimeout(forget, RECONNECT_MS).unref(),
      );
    }
    return (watched.tracker = await trackers.get(address)!);
  }
}
