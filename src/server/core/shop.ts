import type { Logger } from 'pino';
import { Dispatcher } from '../../client/dispatcher.js';
import { isFinal, unavailable } from '../../client/errors.js';
import { ShopClient } from '../../client/shop-client.js';
import { keysOf } from '../../contract/names.js';
import { commandsOfPlugins, type PluginCommands } from '../../contract/plugins.js';
import { Link } from '../../redis/link.js';
import type { Session } from '../../redis/session.js';
import type { Settings } from '../../settings/service.js';
import { readManifests } from '../../tables/reads/plugins.js';
import { Alarms } from './alarms.js';
import { Duty, type Shift } from './duty.js';
import { Lookout } from './lookout.js';
import { prepareShop } from './prepare-shop.js';
import type { Urgency } from './wakings.js';

/** A process with no more shops than this can check and report each in full, asleep or not. */
export const FEW_SHOPS = 10;

const PLUGINS_FRESH_MS = 1_000;

/** Begins a module's shift for a shop. */
export type DutyKind = (shop: Shop, alarms: Alarms) => Shift;

/** What a shop needs of the service around it. */
export interface Host {
  settings: Settings;
  log: Logger;
  dutyKinds: readonly DutyKind[];
  countShops(): number;
  /** Has `open` called when it is the shop's turn. */
  queue(shop: Shop, urgency: Urgency): void;
  /** Resolves once the service has taken up any removal that has begun. */
  refresh(): Promise<void>;
}

/**
 * A shop as one process has it. Asleep, this is all: no connection, no cache, and no timer but its alarms. What
 * requests need connects when it is used, and disconnects when it is not.
 */
export class Shop {
  /** A checked connection for health, figures and other light work. */
  readonly link: Link;
  readonly lookout: Lookout;
  /** How often the name had been removed when this process took it up. Undefined until the list has been read. */
  removals: number | undefined;
  isRemoved = false;
  /** Why this process's worker has stopped serving the shop for good, if it has. */
  retired: string | undefined;
  private readonly duties = new Map<DutyKind, Duty>();
  private readonly preparing = new Set<Promise<void>>();
  private made: { client?: ShopClient; dispatcher?: Dispatcher } = {};
  private installed: { askedAt: number; commands: Promise<PluginCommands> } | undefined;

  constructor(
    readonly name: string,
    private readonly host: Host,
  ) {
    const { redis } = host.settings;
    this.link = new Link(redis, name, this.prepare);
    this.lookout = new Lookout(redis, name, host.log, this.confirm);
  }

  /** For reads. */
  get client(): ShopClient {
    const { redis, timeoutMs } = this.host.settings;
    return (this.made.client ??= new ShopClient(redis, this.name, { timeoutMs }));
  }

  /** For commands, with the `sourceOf` their request. The worker wakes while the first of them is being queued. */
  get dispatcher(): Dispatcher {
    const { redis, timeoutMs } = this.host.settings;
    if (!this.isAwake) this.wake();
    return (this.made.dispatcher ??= new Dispatcher(redis, this.name, { timeoutMs }));
  }

  /** As Redis had them at most a second ago, since a service that only takes requests may lack the plug-ins' code. */
  pluginCommands(): Promise<PluginCommands> {
    const askedAt = performance.now();
    if (!this.installed || askedAt - this.installed.askedAt >= PLUGINS_FRESH_MS) {
      const commands = this.link
        .use(({ redis }) => readManifests(redis, keysOf(this.name)), isFinal)
        .then(commandsOfPlugins)
        .catch((error: unknown) => Promise.reject(unavailable(error)));
      this.installed = { askedAt, commands };
    }
    return this.installed.commands;
  }

  /** Whether any duty is at work. */
  get isAwake(): boolean {
    for (const duty of this.duties.values()) if (duty.shift) return true;
    return false;
  }

  /** Whether every duty is at work, so that none needs to be told of a change. */
  get isWideAwake(): boolean {
    return this.host.dutyKinds.every((kind) => this.duties.get(kind)?.shift);
  }

  /** A shop that is woken for a check sleeps again as soon as its chores are done. */
  wake(urgency: Urgency = 'work'): void {
    for (const kind of this.host.dutyKinds) this.dutyOf(kind).request(urgency === 'work');
    this.openInTurn(urgency);
  }

  /** Begins the shifts that are wanted, and resolves once they have got going. */
  open(): Promise<unknown> {
    const duties = [...this.duties.values()];
    for (const duty of duties) duty.beginIfWanted();
    return Promise.allSettled(duties.flatMap(({ shift }) => shift?.ready ?? []));
  }

  /** Lets each duty sleep that has had nothing to do for so long, and calls `onSleep` after each that does. */
  async sleepAfter(quietMs: number, onSleep: () => void): Promise<void> {
    await Promise.all([...this.duties.values()].map(async (duty) => (await duty.sleepAfter(quietMs)) && onSleep()));
  }

  /** The shop wakes no more for this kind of duty. */
  dismiss(kind: DutyKind, why: 'shutdown' | 'removal' = 'shutdown'): Promise<void> {
    return this.dutyOf(kind).end(why);
  }

  async close(why: 'shutdown' | 'removal'): Promise<void> {
    const { client, dispatcher } = this.made;
    const answered = Promise.all([client?.close(), dispatcher?.close()]);
    await Promise.all(this.host.dutyKinds.map((kind) => this.dismiss(kind, why)));
    // No command of a removed shop gets a result, so each waits for its time-out.
    if (why === 'shutdown') await answered;
    this.link.close();
    if (why === 'removal') await Promise.allSettled(this.preparing);
  }

  /** For each new connection that may write to the shop. */
  readonly prepare = async (session: Session): Promise<void> => {
    this.refuseIfRemoved();
    const preparing = prepareShop(session, this.name, this.host.settings, this.confirm);
    this.preparing.add(preparing);
    await preparing.finally(() => this.preparing.delete(preparing));
  };

  /** Data that has gone was lost or removed, and only the list can say which. Without the list it counts as lost. */
  private readonly confirm = async (): Promise<void> => {
    await this.host.refresh().catch(() => undefined);
    this.refuseIfRemoved();
  };

  private refuseIfRemoved(): void {
    if (this.isRemoved) throw new Error(`Shop "${this.name}" was removed`);
  }

  private openInTurn(urgency: Urgency): void {
    if (this.isWideAwake) return;
    if (this.isAwake) void this.open();
    else this.host.queue(this, urgency);
  }

  private dutyOf(kind: DutyKind): Duty {
    const known = this.duties.get(kind);
    if (known) return known;
    const { host } = this;
    const onAlarm = () => {
      // With few shops, staying awake between frequent alarms is cheaper than waking for each.
      duty.request(host.countShops() <= FEW_SHOPS);
      this.openInTurn('work');
    };
    const duty = new Duty((alarms) => kind(this, alarms), new Alarms(onAlarm, () => host.countShops()));
    this.duties.set(kind, duty);
    return duty;
  }
}
