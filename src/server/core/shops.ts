import { Inject, Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import { messageOf } from '../../contract/errors.js';
import { RefusedError } from '../../redis/errors.js';
import { disconnectSleepers } from '../../redis/link.js';
import { SettingsError } from '../../settings/environment.js';
import type { Settings } from '../../settings/service.js';
import { LIST } from '../../store/shop-list.js';
import { checkArchive } from '../archive/check.js';
import { leaveRemovedShop } from '../shops/removal.js';
import { Roster } from './roster.js';
import { type DutyKind, FEW_SHOPS, type Host, Shop } from './shop.js';
import { LOG, SETTINGS } from './tokens.js';
import { Watch } from './watch.js';

export type { Shop };

const PREPARED_AT_ONCE = 16;
/** As far back as the alert on a shop that is no longer scraped looks. */
const REMOVAL_KEPT_MS = 24 * 60 * 60 * 1000;

/** Makes its value for a shop when that is first asked for. */
class PerShop<T> extends Map<string, T> {
  constructor(
    private readonly shops: Shops,
    private readonly make: (shop: Shop) => T,
    readonly discard?: (value: T) => void,
  ) {
    super();
  }

  override get(name: string): T | undefined {
    const shop = this.has(name) ? undefined : this.shops.get(name);
    if (shop) this.set(name, this.make(shop));
    return super.get(name);
  }

  drop(name: string): void {
    if (this.has(name)) this.discard?.(super.get(name)!);
    this.delete(name);
  }
}

/** The shops that this process serves: those that it names, and those that were added. */
@Injectable()
export class Shops implements OnModuleInit, OnApplicationShutdown {
  readonly watch: Watch;
  readonly roster: Roster;
  /** The names that were removed in the last day, each with the timer that forgets it. One may be in use again. */
  readonly removed = new Map<string, NodeJS.Timeout>();
  private readonly byName = new Map<string, Shop>();
  /** A name is not taken up again until the process has let go of the shop that had it. */
  private readonly leaving = new Set<string>();
  private readonly dutyKinds: DutyKind[] = [];
  private readonly perShop: Pick<PerShop<unknown>, 'drop'>[] = [];
  private readonly host: Host;

  constructor(
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(LOG) private readonly log: Logger,
  ) {
    const { byName, dutyKinds } = this;
    disconnectSleepers(settings.redis, (name) => name !== LIST && !byName.get(name)?.isAwake);
    const add = (name: string, removals: number) => this.add(name, removals);
    this.roster = new Roster(settings, log, { served: byName, add, remove: (shop) => this.remove(shop) });
    this.watch = new Watch(settings.redis, () => void this.refresh().catch(() => undefined));
    this.host = {
      settings,
      log,
      dutyKinds,
      countShops: () => byName.size,
      queue: (shop, urgency) => this.watch.wakings.add(shop, urgency),
      refresh: () => this.refresh(),
    };
    this.employ(({ lookout }, alarms) => lookout.begin(alarms));
    for (const name of settings.shops) this.add(name);
  }

  /** Those that are named come first. */
  get all(): Shop[] {
    return [...this.byName.values()];
  }

  get areFew(): boolean {
    return this.byName.size <= FEW_SHOPS;
  }

  get(name: string): Shop | undefined {
    return this.byName.get(name);
  }

  /** One of something for each shop, by its name. It is made when first asked for, and goes when the shop is removed. */
  each<T>(make: (shop: Shop) => T, discard?: (value: T) => void): ReadonlyMap<string, T> {
    const values = new PerShop(this, make, discard);
    this.perShop.push(values);
    return values;
  }

  /** Has a module work for each shop whenever it is awake. Gives a function that ends that work, for the shutdown. */
  employ(kind: DutyKind): () => Promise<unknown> {
    this.dutyKinds.push(kind);
    return () => Promise.all(this.all.map((shop) => shop.dismiss(kind)));
  }

  /** Resolves once the process has taken up what was added or removed before the call. */
  refresh(): Promise<void> {
    return this.roster.refresh();
  }

  /**
   * Asks something about every shop. Among many, a sleeping shop gets `asleep`, which must not connect to it. For
   * questions about the server it gets a `standIn`, which is the same for all sleeping shops of a primary.
   */
  survey<T>(inFull: (shop: Shop) => T, asleep: (shop: Shop, standIn: Shop) => T): T[] {
    const standIns = new Map<unknown, Shop>();
    return this.all.map((shop) => {
      if (this.areFew || shop.isWideAwake) return inFull(shop);
      const primary = this.watch.primaryOf(shop);
      if (!standIns.has(primary)) standIns.set(primary, shop);
      return asleep(shop, standIns.get(primary)!);
    });
  }

  /** Throws if a Redis answers and is unfit for a shop that is named. One that is away is only reported. */
  async onModuleInit(): Promise<void> {
    const named = new Set(this.all);
    const isThere = await this.prepareAll(this.all);
    // A service that cannot start leaves no trace, so the list learns of it only now.
    const listed = this.roster.start();
    if (isThere) await listed.then(() => this.prepareAll(this.all.filter((shop) => !named.has(shop))));
    if (this.areFew) for (const shop of this.all) shop.wake();
    const watching = this.watch.start();
    if (!this.areFew) await watching;
  }

  async onApplicationShutdown(): Promise<void> {
    this.roster.close();
    await Promise.all(this.all.map((shop) => shop.close('shutdown')));
    await this.watch.stop();
  }

  /** Stops at a Redis that is away, and says so. A shop is also prepared when it wakes. */
  private async prepareAll(waiting: Shop[]): Promise<boolean> {
    let isThere = true;
    const prepareSome = async () => {
      for (let shop; isThere && (shop = waiting.shift());) if (!(await this.prepare(shop))) isThere = false;
    };
    await Promise.all(Array.from({ length: PREPARED_AT_ONCE }, prepareSome)).finally(() => (waiting.length = 0));
    return isThere;
  }

  /** Says whether Redis answered. */
  private async prepare(shop: Shop): Promise<boolean> {
    const { name, link, lookout } = shop;
    try {
      const session = await link.session();
      await checkArchive(session, this.settings);
      if (this.areFew) return true;
      await lookout.look(session);
      link.drop();
    } catch (error) {
      if (!this.areFew) link.drop();
      const isUnfit = error instanceof SettingsError || error instanceof RefusedError;
      if (shop.isRemoved) return true;
      if (isUnfit && this.settings.shops.includes(name)) {
        throw error instanceof SettingsError
          ? error
          : new SettingsError(`Cannot serve shop "${name}"`, [error.message]);
      }
      this.log.error({ shop: name }, isUnfit ? error.message : `${messageOf(error)}. Waiting for it.`);
      return isUnfit;
    }
    return true;
  }

  private add(name: string, removals?: number): boolean {
    if (this.leaving.has(name)) return false;
    const shop = Object.assign(new Shop(name, this.host), { removals });
    this.byName.set(name, shop);
    this.watch.add(shop);
    return true;
  }

  private remove(shop: Shop): void {
    const { name } = shop;
    shop.isRemoved = true;
    this.byName.delete(name);
    this.watch.delete(shop);
    for (const values of this.perShop) values.drop(name);
    clearTimeout(this.removed.get(name));
    this.removed.set(name, setTimeout(() => this.removed.delete(name), REMOVAL_KEPT_MS).unref());
    this.leaving.add(name);
    void shop
      .close('removal')
      .then(() => leaveRemovedShop(name, this.settings))
      .catch((error: unknown) => this.log.warn({ shop: name }, `Could not clear up after it: ${messageOf(error)}`))
      .finally(() => this.leaving.delete(name));
    this.log.info({ shop: name }, 'The shop was removed');
  }
}
