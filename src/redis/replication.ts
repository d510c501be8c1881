import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import type { Durability } from './durability.js';
import { isWithheld } from './errors.js';
import { luaBeside } from './lua.js';
import { readPolicy } from './policy.js';
import { coalesced } from './promises.js';
import { type Attached, electable, isProven, type KnownReplicas, lacking, readReplicas } from './replicas.js';
import type { RedisTarget } from './target.js';
import { Topology } from './topology.js';

const FENCE = luaBeside(import.meta.url, 'fence');

/** The wait is cut into slices, between which a replica may have been declared down. */
const WAIT_MS = { inAll: 2_000, slice: 250 };
/** How long a replica that cannot be promoted is waited for, and how long it is passed over once it has been late. */
const STRAGGLER = { waitMs: 50, passedOverMs: 2_000 };
/**
 * What is known of the server is refreshed in the background once it is `due`. Callers wait for that once it is
 * `stale`.
 */
const AGE_MS = { due: 1_100, stale: 2_000 };
/** Each WAIT holds up the connection, so further callers share the next. */
const FENCES_AT_ONCE = 4;

/** How many replicas answered a WAIT, and how the primary listed them just after. */
interface Tally {
  count: number;
  attached: Attached[];
}

const isOnline = ({ online }: Attached) => online;
/** It may be a new replica or a backup tool. A backup tool's lag would soon grow. */
const isDoubtful = (replica: Attached) => replica.online && !isProven(replica) && replica.lag <= 1;

/** Waits for replicas on one connection, before anything that it wrote or read is reported. */
export class Replication {
  /** Whether the primary has or had a replica, which could be promoted without what it has not acknowledged. */
  replicated = false;
  /** Whether that is so, and the shop does not yet record it. */
  unrecorded = false;
  /** The fewest replicas that must acknowledge. With 0, none is waited for. */
  needed = 0;
  /** The strictest that the shop's services ask for. */
  durability: Durability = 'strict';
  /** How many services without a worker serve the shop. */
  apiServices = 0;
  private attached: Attached[] = [];
  private refreshedAt = -Infinity;
  private refreshing: Promise<void> | undefined;
  private waitForAllAt = 0;
  private fences = 0;
  private lastFence: { done: Promise<unknown>; bytesWritten: number } | undefined;
  private readonly topology: Topology | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly target: RedisTarget,
    private readonly keys: Keys,
  ) {
    this.topology = Topology.of(target);
  }

  /** Why nothing can be reported just now, if that is so. */
  get shortfall(): string | undefined {
    if (this.needed === 0) return undefined;
    const { attached } = this;
    const online = attached.filter((replica) => (replica.online && isProven(replica)) || isDoubtful(replica));
    return this.objection({ count: online.length, attached }, isOnline, 'connected');
  }

  /** Works out how many replicas must acknowledge. Throws if this server is not a primary. */
  async refresh(): Promise<void> {
    const startedAt = performance.now();
    const [, policy] = await Promise.all([this.look(), readPolicy(this.redis, this.target, this.keys)]);
    this.noteReplicas();
    this.replicated ||= policy.seenReplica;
    if (!this.replicated && this.attached.some(isDoubtful) && (await this.isAcknowledged())) this.replicated = true;
    this.unrecorded = this.replicated && !policy.seenReplica;
    this.needed = policy.minReplicas(Number(this.replicated));
    this.durability = policy.durability;
    this.apiServices = policy.apiServices;
    this.refreshedAt = startedAt;
  }

  /** Notes any replica, which counts from then on even if it goes. Throws if this server is not a primary. */
  async glance(): Promise<void> {
    await this.look();
    this.noteReplicas();
  }

  /** Refreshes if that is due, and returns the wait for it if what is known is too old to act on. */
  freshen(): Promise<void> | undefined {
    const age = performance.now() - this.refreshedAt;
    if (age < AGE_MS.due) return undefined;
    this.refreshing ??= this.refresh().finally(() => (this.refreshing = undefined));
    this.refreshing.catch(() => undefined);
    return age < AGE_MS.stale ? undefined : this.refreshing;
  }

  afterWrite(): Promise<void> {
    return this.ifNeeded(() => this.acknowledged());
  }

  /** WAIT covers only what its own connection wrote, so a read needs a write of its own behind it. */
  afterRead(): Promise<void> {
    return this.ifNeeded(() => {
      const last = this.fences > 0 ? this.lastFence : undefined;
      if (last?.bytesWritten === this.redis.stream.bytesWritten) return last.done;
      return this.fences < FENCES_AT_ONCE ? this.fence() : this.fenceLater();
    });
  }

  private noteReplicas(): void {
    const { attached, candidates } = this.known();
    this.replicated ||= candidates.length > 0 || attached.some(isOnline);
  }

  /** Starts the wait at once, so that it travels with what the caller has just sent. */
  private async ifNeeded(wait: () => Promise<unknown>): Promise<void> {
    const { needed } = this;
    const refreshing = this.freshen();
    if (needed === 0 && !refreshing) return;
    await Promise.all([refreshing, needed > 0 && wait()]);
    if (this.needed > needed) await wait();
  }

  private fence(): Promise<unknown> {
    this.fences++;
    const done = Promise.all([this.write(), this.acknowledged()]).finally(() => this.fences--);
    this.lastFence = { done, bytesWritten: this.redis.stream.bytesWritten };
    return done;
  }

  private readonly fenceLater = coalesced(() => this.fence());

  /** WAIT counts acknowledgements without saying whose, so the offsets before and after it are read too. */
  private async acknowledged(): Promise<void> {
    const deadline = performance.now() + WAIT_MS.inAll;
    const [{ offset }, first] = await Promise.all([this.look(), this.firstWait()]);
    for (let attempt = 1, tally = first; ; attempt++) {
      const objection = await this.judge(tally, offset);
      if (!objection) return;
      if (performance.now() >= deadline) throw new Error(objection);
      // The offset may be past our own write, and replicas say how far they are only when a WAIT has to wait.
      if (attempt === 1) [, tally] = await Promise.all([this.write(), this.wait(this.required(), WAIT_MS.slice)]);
      else tally = await this.wait(tally.count + 1, WAIT_MS.slice);
    }
  }

  /** Also waits briefly for replicas that cannot be promoted, since their answers could be taken for the others'. */
  private async firstWait(): Promise<Tally> {
    const required = this.required();
    const all = this.known().candidates.filter(({ down }) => !down).length;
    if (all <= required || performance.now() < this.waitForAllAt) return this.wait(required, WAIT_MS.slice);
    const tally = await this.wait(all, STRAGGLER.waitMs);
    if (tally.count < all) this.waitForAllAt = performance.now() + STRAGGLER.passedOverMs;
    return tally;
  }

  /**
   * A deposed primary can go on taking writes, and a replica that was not promoted can go on acknowledging them.
   * So a write that any candidate lacks counts only if the observers, asked now, still pass that one over.
   */
  private async judge(tally: Tally, offset: number): Promise<string | undefined> {
    const everyone = tally.count >= tally.attached.filter(isOnline).length;
    const holds = (replica: Attached) => replica.online && (everyone || replica.offset >= offset);
    const objection = this.objection(tally, holds, 'up to date');
    const known = this.known(tally.attached);
    if (objection || lacking(known, known.candidates, holds).length === 0) return objection;
    await this.topology?.confirm(this.redis.stream);
    return this.objection(tally, holds, 'up to date');
  }

  private objection({ count, attached }: Tally, is: (replica: Attached) => boolean, what: string) {
    const { needed } = this;
    if (count < needed) return `${count} of the ${needed} replicas needed are ${what} (STOCKADE_MIN_REPLICAS)`;
    const known = this.known(attached);
    const behind = lacking(known, electable(known.candidates), is);
    if (behind.length === 0) return undefined;
    return `a replica that could be promoted is not ${what} (${behind.join(', ')}): mend it, or stop it`;
  }

  /** How many acknowledgements to expect. */
  private required(): number {
    const { candidates, attached } = this.known();
    const passedOver = candidates.length - electable(candidates).length;
    const online = attached.filter(isOnline).length;
    return Math.max(this.needed, Math.max(candidates.length, online) - passedOver);
  }

  private known(listed = this.attached): KnownReplicas {
    const attached = listed.filter(isProven);
    return (
      this.topology?.replicasOf(this.redis.stream, attached) ?? { candidates: [], attached, recognised: new Set() }
    );
  }

  private async wait(replicas: number, timeoutMs: number): Promise<Tally> {
    const [count, { attached }] = await Promise.all([this.redis.wait(replicas, timeoutMs), this.look()]);
    return { count, attached };
  }

  private async look(): ReturnType<typeof readReplicas> {
    const replicas = await readReplicas(this.redis);
    this.attached = replicas.attached;
    return replicas;
  }

  /** Tells a replica from a backup tool. A server without WAIT is taken at its word. */
  private async isAcknowledged(): Promise<boolean> {
    const [, reached] = await Promise.all([
      this.write(),
      this.redis.wait(1, WAIT_MS.slice).catch((error: Error) => (isWithheld(error) ? 1 : Promise.reject(error))),
    ]);
    return reached > 0;
  }

  private write(): Promise<unknown> {
    return this.redis.eval(FENCE, 1, this.keys.fence);
  }
}
