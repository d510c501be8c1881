import type { Logger } from 'pino';
import { messageOf } from '../../contract/errors.js';
import { Warnings } from '../../queue/warnings.js';
import type { Connection } from '../../redis/connection.js';
import { RefusedError } from '../../redis/errors.js';
import { Link } from '../../redis/link.js';
import { readPolicy, renewPolicy, serveWithPolicy } from '../../redis/policy.js';
import { setEvenIfFull } from '../../redis/pressure.js';
import { coalesced } from '../../redis/promises.js';
import type { Settings } from '../../settings/service.js';
import { changeListing, isLive, LIST, type Listing, listKeys, readList, readListStamp } from '../../store/shop-list.js';
import { policyOf } from './prepare-shop.js';
import type { Shop } from './shop.js';

const READ_EVERY_MS = 1_000;
/** Each try of a Redis user that may not read the list is an entry in the ACL's log. */
const REFUSED_MS = 30_000;

interface Members {
  served: ReadonlyMap<string, Shop>;
  /** False if the name cannot be taken up yet. */
  add(name: string, removals: number): boolean;
  remove(shop: Shop): void;
}

/** Keeps the shops that a process serves in step with the list in Redis. */
export class Roster {
  private readonly link: Link;
  private readonly warnings: Warnings;
  private readonly named: ReadonlySet<string>;
  private stamp: string | null | undefined;
  private isStarted = false;
  private hasWarned = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly log: Logger,
    private readonly members: Members,
  ) {
    this.link = new Link(settings.redis, LIST);
    this.warnings = new Warnings(log);
    this.named = new Set(settings.shops);
  }

  /** From now on the list counts this service, and learns of its shops. Resolves after the first try to read it. */
  start(): Promise<void> {
    serveWithPolicy(this.settings.redis, listKeys, policyOf(this.settings));
    [this.isStarted, this.stamp] = [true, undefined];
    return this.keepReading();
  }

  close(): void {
    clearTimeout(this.timer);
    this.link.close();
  }

  /** How many services with a worker have been heard from in the last seconds, whatever their shops. */
  async countWorkers(): Promise<number> {
    const { redis } = await this.link.session();
    const { services, apiServices } = await readPolicy(redis, this.settings.redis, listKeys);
    return services - apiServices;
  }

  readonly refresh = coalesced(async () => {
    const { redis } = await this.link.session();
    const stamp = await readListStamp(redis);
    if (stamp !== this.stamp) this.stamp = (await this.takeUp(redis, await readList(redis))) ? stamp : undefined;
  });

  private async keepReading(): Promise<void> {
    let pauseMs = READ_EVERY_MS;
    try {
      await this.refresh();
    } catch (error) {
      if (this.link.isClosed) return;
      // The primary may have moved.
      this.link.drop();
      const what = 'The list of shops cannot be read, so none is added or removed';
      const isRefused = error instanceof RefusedError && error.message.includes('NOPERM');
      if (isRefused) pauseMs = REFUSED_MS;
      if (!isRefused) this.warnings.warn(what, error);
      else if (!this.hasWarned) this.log.warn(`${what}: ${messageOf(error)}`);
      this.hasWarned = isRefused;
    }
    if (!this.link.isClosed) this.timer = setTimeout(() => void this.keepReading(), pauseMs).unref();
  }

  /** Adds and removes shops as the list says. False if the list has to be read again. */
  private async takeUp(redis: Connection, list: Map<string, Listing>): Promise<boolean> {
    const { members, named, settings, isStarted } = this;
    const changes: Promise<boolean>[] = [];
    for (const shop of [...members.served.values()]) {
      const listing = list.get(shop.name);
      // A service that starts with the name of a removed shop makes it anew, but not before the removal has finished.
      shop.removals ??= (listing?.removals ?? 0) - Number(listing?.state === 'removing');
      const { name, removals } = shop;
      if (listing && listing.removals > removals) members.remove(shop);
      // Only a removal takes a shop from a service. One that the list has lost goes back on it.
      else if (listing ? !isLive(listing) : isStarted)
        changes.push(changeListing(redis, name, listing, { state: named.has(name) ? 'named' : 'added', removals }));
    }

    let isWhole = true;
    for (const [name, listing] of list) {
      const isWanted = named.has(name) ? isLive(listing) : settings.servesAdded && listing.state === 'added';
      if (isWanted && !members.served.has(name) && !this.link.isClosed)
        isWhole = members.add(name, listing.removals) && isWhole;
    }
    // A shop that is added takes its policy and its queue's prefix from here.
    await renewPolicy(redis, settings.redis, listKeys);
    if (isStarted && settings.servesAdded)
      changes.push(setEvenIfFull(redis, listKeys.queuePrefix, redis.queuePrefix).then(() => true));
    return (await Promise.all(changes)).every(Boolean) && isWhole;
  }
}
