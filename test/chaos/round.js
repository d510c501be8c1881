import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import { keysOf } from '../../dist/contract/names.js';
import { auditShop } from '../../dist/operations/audit/index.js';
import { readArchiveState } from '../../dist/store/archive/state.js';
import { topologies } from '../support/topologies.js';
import { Archive } from './archive.js';
import { AUCTION_SHOP, Auctions, PLUGINS } from './auctions.js';
import { describeRound, keepEvidence, queueKey } from './evidence.js';
import { faults } from './faults.js';
import { runCommand, startFleet } from './fleet.js';
import { Handlers } from './handlers.js';
import { AT_REST, ROUND_LIMIT_MS } from './launcher.js';
import { seeded } from '../support/random.js';
import { Traffic } from './traffic.js';
import { verifyShop } from './verify.js';
import { Violations } from './violations.js';
import { HttpCaller, PlainProducer } from './ways-in.js';

/** In a cluster, these start on three different primaries. */
const SHOPS = ['a', 'b', 'c'];
/** With no fault under way, a shop that answers nothing for this long has failed to recover. */
const STUCK_MS = 60_000;
/** Time for what has run out to expire, and for the work that follows. */
const CLEAN_UP_MS = 1_500;

const sum = (list, valueOf) => list.reduce((total, item) => total + valueOf(item), 0);
const unreadable = (violations) => (error) => violations.add('unreadable', error.message);

/** One deployment's life: load and faults, then rest, then the checks. Its process is its only clean-up. */
export class Round {
  violations = new Violations();
  struck = [];
  notes = [];
  /** How things stood when something first went wrong. */
  #state;

  constructor(plan, onNote) {
    Object.assign(this, { plan, onNote });
    this.random = seeded(plan.seed, plan.topology, plan.number);
  }

  async run() {
    const brokenOff = new Promise((_, reject) => {
      process.on('uncaughtException', reject);
      setTimeout(() => reject(new Error('The round took too long')), ROUND_LIMIT_MS);
    });
    const outcome = await Promise.race([this.#play(), brokenOff]).catch((error) => ({
      [this.violations.any ? 'cutShortBy' : 'error']: inspect(error),
    }));
    const report = { ...outcome, faults: this.struck, violations: this.violations.found };
    if (!this.violations.any && !outcome.error) return report;
    await this.#noteState();
    const { evidence } = this.plan;
    // The report must get out, whatever becomes of the evidence.
    await keepEvidence(evidence, this.#state, this).catch(console.error);
    return { ...report, evidence };
  }

  log(note) {
    this.notes.push(`${new Date().toISOString()} ${note}`);
    this.onNote(note);
  }

  async #noteState() {
    this.#state ??= await describeRound(this);
  }

  async #play() {
    await this.#start();
    await this.#loadAndStrike();
    await this.#comeToRest();
    const counts = await this.#verify();
    for (const kind of this.plan.faults) {
      if (faults[kind].last && !this.violations.any) await this.#strike(kind, this.traffic[0]);
    }
    return { counts, covered: [...new Set(this.traffic.flatMap(({ covered }) => [...covered]))] };
  }

  async #start() {
    const { dist, seed, number, cacheMb, auctions, handlers } = this.plan;
    const { violations } = this;
    const topology = (this.topology = await topologies[this.plan.topology]());
    const served = auctions ? { shops: [...SHOPS, AUCTION_SHOP], plugins: PLUGINS } : { shops: SHOPS };
    if (this.plan.faults.some((kind) => faults[kind].needsArchive)) this.archive = await new Archive().create();
    this.stores = { ...topology.target, archive: this.archive?.database };
    this.workers = await startFleet({ dist, topology, ...served, cacheMb, more: this.archive?.env, violations });

    const { ShopClient } = await import(pathToFileURL(join(dist, 'client/index.js')));
    // The checks come once the services have stopped, and so cannot ask them for what is archived.
    this.checkerOf = (shop) => new ShopClient(this.stores, shop);
    this.traffic = SHOPS.map(
      (shop) =>
        new Traffic({
          shop,
          makeClient: (options) => new ShopClient(topology.target, shop, options),
          http: new HttpCaller(shop, this.workers, seeded(seed, number, shop, 'http')),
          plain: new PlainProducer(topology.target, shop),
          random: seeded(seed, this.plan.topology, number, shop),
          violations: violations.of(shop),
        }),
    );
    if (auctions) {
      this.auctions = new Auctions({
        client: new ShopClient(topology.target, AUCTION_SHOP, { timeoutMs: 5_000 }),
        http: new HttpCaller(AUCTION_SHOP, this.workers, seeded(seed, number, AUCTION_SHOP, 'http')),
        plain: new PlainProducer(topology.target, AUCTION_SHOP),
        random: seeded(seed, this.plan.topology, number, AUCTION_SHOP),
        violations: violations.of(AUCTION_SHOP),
      });
    }
    let opened = 0;
    for (const callers of this.#callers) void callers.start().then(() => opened++);
    await this.#until('the shops to open', () => opened === this.#callers.length);
    if (handlers) {
      const random = seeded(seed, this.plan.topology, number, 'handlers');
      this.handlers = new Handlers({ dist, topology, shops: SHOPS, commands: this.plan.commands, random, violations });
      await this.handlers.start();
    }
    this.log('started');
  }

  /** Each fault has an equal slice of the load, and strikes a third of the way into it. */
  async #loadAndStrike() {
    const { random, plan } = this;
    const kinds = plan.faults.filter((kind) => !faults[kind].last);
    if (this.archive) kinds.sort((a, b) => (b === 'prune') - (a === 'prune'));
    const queued = () => this.#queued;
    const allow = (commands) => this.traffic.forEach((traffic) => (traffic.quota = commands / SHOPS.length));
    const slice = plan.commands / kinds.length;

    for (const [i, kind] of kinds.entries()) {
      if (kind !== 'prune') await this.archive?.open();
      allow(slice * (i + 1));
      const target = random.pick(this.traffic);
      const { answers } = target;
      await this.#until(`results before ${kind}`, () => queued() >= slice * (i + 1 / 3) && target.answers > answers);
      if (this.violations.any) return;
      await this.#strike(kind, target);
    }
    allow(plan.commands);
    await this.#until('the last commands', () => queued() >= plan.commands);
  }

  get #callers() {
    return this.auctions ? [...this.traffic, this.auctions] : this.traffic;
  }

  get #queued() {
    return sum(this.traffic, (traffic) => traffic.queued);
  }

  async #strike(kind, target) {
    const { topology, workers, traffic, auctions, archive, random, plan } = this;
    const { shop } = target;
    this.log(`${kind} on ${shop}, after ${this.#queued} commands`);
    await faults[kind].strike({
      ...{ topology, workers, traffic, auctions, archive, random, target, shop },
      primary: await topology.primaryOf(shop),
      stockade: (...args) => runCommand({ dist: plan.dist, topology }, args),
      audit: () => this.#audit(target),
    });
    this.struck.push(kind);
    if (faults[kind].unsettles) await topology.settled();
  }

  async #comeToRest() {
    this.log(AT_REST);
    for (const callers of this.#callers) callers.stopSending();
    await this.#until('the workers to come back', () => this.workers.every((worker) => !worker.busy));
    for (const traffic of this.traffic) {
      const { shop, reader, onlooker } = traffic;
      await this.#until(`the callers of ${shop} to be answered`, () => traffic.waiting === 0);
      await this.#until(`the queue of ${shop} to empty`, async () => (await this.#jobsLeft(shop)) === 0);
      await this.#until(`the holds of ${shop} to expire`, async () => {
        const { cursor } = onlooker;
        const rested = onlooker.shortHolds.size === 0 && Date.now() > onlooker.lastDeadlineMs + CLEAN_UP_MS;
        return rested && (await reader.events({ cursor, limit: 1 }).catch(() => undefined))?.items.length === 0;
      });
    }
    if (this.auctions) await this.#until('the auctions to end', () => this.#onAuctions('hasRested'));
    await this.handlers?.rest();
    this.handlers?.stop();
    this.cutShort = this.violations.any;
    if (this.cutShort) await this.#noteState();
    for (const callers of this.#callers) callers.stop();
    await Promise.all(this.workers.map((worker) => worker.kill()));
  }

  async #onAuctions(method) {
    return (await this.topology.primaryOf(AUCTION_SHOP)).using((redis) => this.auctions[method](redis));
  }

  async #jobsLeft(shop) {
    const primary = await this.topology.primaryOf(shop);
    const key = (list) => queueKey(shop, list);
    const replies = await primary.using((redis) =>
      redis.multi().llen(key('wait')).llen(key('active')).zcard(key('delayed')).exec(),
    );
    return sum(replies, ([, length]) => length);
  }

  async #verify() {
    this.log('checking');
    await this.topology.settled();
    const counts = { ...this.handlers?.counts };
    for (const traffic of this.traffic) {
      const { shop, ledger, violations, onlooker } = traffic;
      const client = this.checkerOf(shop);
      const primary = await this.topology.primaryOf(shop);
      const { cutShort, archive } = this;
      const decided = await primary
        .using((redis) => verifyShop({ shop, ledger, client, redis, archive, violations, cutShort }))
        .catch(unreadable(violations));
      await this.#audit(traffic);
      const seen = { ...traffic.counts, reads: onlooker.reads, events: ledger.followed.length };
      if (archive)
        seen.ordersArchived =
          (await primary.using((redis) => readArchiveState(redis, keysOf(shop))))?.moved.orders ?? 0;
      const goneBack = this.struck.includes('come-back-older');
      if (this.handlers) seen.handled = this.handlers.verify(traffic, { goneBack, cutShort });
      for (const [name, count] of Object.entries({ ...decided, ...seen })) {
        counts[name] = (counts[name] ?? 0) + count;
      }
    }
    // In a round that was cut short, auctions are still open and callers unanswered.
    if (this.auctions && !this.cutShort) {
      this.auctions.client = this.checkerOf(AUCTION_SHOP);
      Object.assign(counts, await this.#onAuctions('verify').catch(unreadable(this.auctions.violations)));
      await this.#audit(this.auctions);
    }
    return counts;
  }

  async #audit({ shop, violations }) {
    const audit = await auditShop(this.stores, shop).catch(unreadable(violations));
    for (const { invariant, message } of audit?.problems ?? []) violations.add(`audit-${invariant}`, message);
  }

  /** Waits for as long as the shops make progress. After a violation nothing more is waited for. */
  async #until(what, check) {
    const watches = this.traffic.map((traffic) => ({ traffic }));
    while (!this.violations.any && !(await check())) {
      const now = performance.now();
      for (const watch of watches) {
        if (watch.answers !== watch.traffic.answers) Object.assign(watch, { answers: watch.traffic.answers, at: now });
      }
      const silent = watches.find(({ at }) => now - at > STUCK_MS);
      if (silent) {
        await this.#noteState();
        const { callers, services } = this.#state;
        const said = { callers, services: services.map(({ ready }) => ready) };
        silent.traffic.violations.add('stuck', `no answer for ${STUCK_MS} ms, while waiting for ${what}`, said);
      }
      await sleep(50);
    }
  }
}
