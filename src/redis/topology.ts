import type { Socket } from 'node:net';
import { type Address, addressIn, type Deployment, formatAddress } from './address.js';
import { isRefusal } from './errors.js';
import { Observer } from './observer.js';
import { coalesced } from './promises.js';
import { type Attached, type KnownReplicas, mergeCandidates } from './replicas.js';
import type { Placement, View } from './views.js';

const WATCH_EVERY_MS = 500;
const CLUSTER_NODES_ASKED = 3;

interface Followed {
  shop: string;
  placement: Placement;
}

const samePrimary = (a: Placement, b: Placement) => formatAddress(a.primary) === formatAddress(b.primary);

function newest(views: View[], shop: string): Placement | undefined {
  const placements = views.flatMap((view) => view.placementOf(shop) ?? []).sort((a, b) => b.epoch - a.epoch);
  const [latest] = placements;
  if (!latest) return undefined;
  const agreeing = placements.filter((placement) => samePrimary(placement, latest));
  return {
    ...latest,
    candidates: mergeCandidates(agreeing.flatMap(({ candidates }) => candidates)),
    contested: agreeing.some(({ contested }) => contested),
  };
}

/** A server that answered with a refusal says more than one that is down. */
const mostTelling = (errors: Error[]) => errors.find(isRefusal) ?? errors[0]!;

const topologies = new WeakMap<Deployment, Topology>();

/**
 * Finds each shop's primary under Sentinel or Cluster. While connections are open it keeps watching, and cuts
 * those whose shop has moved: a deposed primary may be frozen, or go on answering as if nothing had happened.
 */
export class Topology {
  private readonly seeds: Address[];
  private readonly observers = new Map<string, Observer>();
  private readonly followed = new Map<Socket, Followed>();
  private readonly recognised = new Set<string>();
  private views: View[] = [];
  private users = 0;
  private timer: NodeJS.Timeout | undefined;

  private constructor(private readonly target: Deployment) {
    this.seeds = target.sentinels ?? [addressIn(target.url)];
    for (const seed of this.seeds) this.observers.set(formatAddress(seed), new Observer(target, seed, true));
  }

  /** The one that all connections to a target share. A single server has none. */
  static of(target: Deployment): Topology | undefined {
    if ((target.sentinels || target.cluster) && !topologies.has(target)) topologies.set(target, new Topology(target));
    return topologies.get(target);
  }

  /** Has `dial` open a socket to the shop's primary, and follows that socket until it closes. */
  async connect(shop: string, dial: (primary: Address) => Socket): Promise<Socket> {
    this.addUser();
    try {
      const placement = newest(await this.survey(), shop);
      if (!placement) throw new Error(`No node serves the slot of shop "${shop}"`);
      const socket = dial(placement.primary);
      this.followed.set(socket, { shop, placement });
      return socket.once('close', () => {
        this.followed.delete(socket);
        this.removeUser();
      });
    } catch (error) {
      this.removeUser();
      throw error;
    }
  }

  /** The address of the shop's primary, as it was last seen. */
  async locate(shop: string): Promise<string> {
    this.addUser();
    try {
      const placement = newest(this.views, shop) ?? newest(await this.survey(), shop);
      if (!placement) throw new Error(`No node serves the slot of shop "${shop}"`);
      return formatAddress(placement.primary);
    } finally {
      this.removeUser();
    }
  }

  /** Combines the replicas that this socket's primary lists with those that the observers know. */
  replicasOf(socket: Socket, attached: Attached[]): KnownReplicas {
    const { candidates } = this.follows(socket).placement;
    for (const { address } of attached) this.recognised.add(address);
    return { candidates, attached, recognised: this.recognised };
  }

  /** Throws unless the observers, asked now, agree that this is still the primary and is not being replaced. */
  async confirm(socket: Socket): Promise<void> {
    const { shop, placement } = this.follows(socket);
    const views = await this.survey();
    const current = newest(views, shop);
    if (!current || !samePrimary(current, placement) || current.contested) {
      throw new Error('The primary is being replaced');
    }
    const authors = new Set(views.map(({ author }) => author));
    if (views.some(({ quorum }) => authors.size < quorum)) {
      throw new Error('A replica is missing, and too few sentinels answer to rule out a failover');
    }
  }

  private follows(socket: Socket): Followed {
    const followed = this.followed.get(socket);
    if (!followed) throw new Error('The connection to the primary was closed');
    return followed;
  }

  private readonly survey = coalesced(async () => {
    const views = (this.views = await this.gather());
    this.meet(views.flatMap(({ peers }) => peers));
    for (const [socket, followed] of this.followed) {
      const placement = newest(views, followed.shop);
      if (placement && samePrimary(placement, followed.placement)) followed.placement = placement;
      else if (placement) socket.destroy(new Error(`The shop has moved to ${formatAddress(placement.primary)}`));
    }
    return views;
  });

  /** Waits for the observers that answered last time. The others count again once they have answered a probe. */
  private async gather(): Promise<View[]> {
    if (this.users === 0) throw new Error('The connection to the primary was closed');
    const all = [...this.observers.values()];
    const wanted = this.target.sentinels ? Infinity : CLUSTER_NODES_ASKED;
    const responsive = all.filter((observer) => observer.responsive).slice(0, wanted);
    if (responsive.length < wanted) {
      for (const observer of all) if (!observer.responsive) observer.probe().catch(() => undefined);
    }

    const answers = await Promise.allSettled(responsive.map((observer) => observer.ask()));
    const views = answers.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : []));
    if (views.length > 0 || this.users === 0) return views;
    const first = Promise.any(all.map((observer) => observer.probe()));
    return [await first.catch(({ errors }: AggregateError) => Promise.reject(mostTelling(errors as Error[])))];
  }

  /** Remembers the servers that were named, so that those in the settings need not outlive this process. */
  private meet(peers: Address[]): void {
    const named = new Map([...this.seeds, ...peers].map((address) => [formatAddress(address), address]));
    for (const [name, address] of named) {
      if (!this.observers.has(name)) this.observers.set(name, new Observer(this.target, address, false));
    }
    for (const [name, observer] of this.observers) {
      if (peers.length === 0 || observer.responsive || named.has(name)) continue;
      observer.disconnect();
      this.observers.delete(name);
    }
  }

  private addUser(): void {
    if (this.users++ === 0) this.timer = setInterval(() => void this.survey().catch(() => undefined), WATCH_EVERY_MS);
  }

  private removeUser(): void {
    if (--this.users > 0) return;
    clearInterval(this.timer);
    this.views = [];
    for (const observer of this.observers.values()) observer.disconnect();
  }
}
