import { Inject, Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Counter, Histogram, Registry } from 'prom-client';
import { keysOf } from '../../contract/names.js';
import { commandsOfPlugins, type Manifest } from '../../contract/plugins.js';
import type { Outcome } from '../../contract/results.js';
import { Activity } from '../../queue/activity.js';
import type { Settings } from '../../settings/service.js';
import { readManifests } from '../../tables/reads/plugins.js';
import type { Shift } from '../core/duty.js';
import { FEW_SHOPS } from '../core/shop.js';
import { type Shop, Shops } from '../core/shops.js';
import { SETTINGS } from '../core/tokens.js';
import { OutcomeCounts, OutcomeLabels } from './outcome-counts.js';
import { Recorder } from './recorder.js';
import { ShopGauges } from './shop-gauges.js';

const LATENCY_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];
const COMMIT_SIZES = [1, 2, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500];

/** The label of the shops that have no counters of their own. No shop can have this name. */
const OTHERS = '_others';
/** Having answered so many commands since it woke, a shop gets counters of its own until it sleeps. */
const BUSY_COMMANDS = 100;

/** Counts this process's work, and reports it to Prometheus. */
@Injectable()
export class Metrics {
  private readonly registry = new Registry();
  private readonly gauges: ShopGauges;
  /** By label. A shop's counters take some 50 KB of text, so only the first few shops always have their own. */
  private readonly totals = new Map([[OTHERS, new OutcomeCounts()]]);
  /** The first few shops, which keep their own counters while they sleep. */
  private readonly lasting = new Map<string, OutcomeLabels>();
  private readonly sharedLabels: OutcomeLabels;
  private readonly awake = new Map<string, { recorder: Recorder; commands: number }>();
  /** Getting a shop here meets it once, and its removal forgets it. */
  private readonly seen: ReadonlyMap<string, string>;

  private readonly results = new Counter(
    this.describe('results_total', 'Commands that this process answered.', 'shop', 'type', 'status', 'reason'),
  );
  private readonly latency = new Histogram({
    ...this.describe('job_latency_seconds', 'From adding a job to answering it.', 'shop'),
    buckets: LATENCY_SECONDS,
  });
  private readonly commitSize = new Histogram({
    ...this.describe('commit_size', 'Commands and upkeep steps in a commit.', 'shop'),
    buckets: COMMIT_SIZES,
  });
  private readonly conflicts = new Counter(
    this.describe('conflicts_total', 'Commits that lost to another worker and were decided again.', 'shop'),
  );
  readonly httpErrors = new Counter(
    this.describe('http_errors_total', 'Requests answered with a status of 500 or more.', 'code'),
  );

  constructor(
    @Inject(Activity) activity: Activity,
    @Inject(Shops) private readonly shops: Shops,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {
    collectDefaultMetrics({ register: this.registry });
    this.gauges = new ShopGauges(shops, settings, this.registry);
    this.sharedLabels = this.newLabels();
    this.seen = shops.each(
      ({ name }) => this.meet(name),
      (name) => this.forget(name),
    );
    for (const { name } of shops.all) this.seen.get(name);
    shops.employ((shop) => this.begin(shop));
    activity.on('answered', (shop, outcomes, latencyMs) => this.count(shop, outcomes, latencyMs));
    activity.on('orderByPlugin', (shop) => this.atWork(shop)?.recorder.countOrderStep());
    activity.on('sale', (shop, notice) => this.atWork(shop)?.recorder.countSale(notice));
    activity.on('commit', (shop, steps) => this.commitSize.observe(this.labelOf(shop), steps));
    activity.on('conflict', (shop) => this.conflicts.inc(this.labelOf(shop)));
  }

  async scrape(): Promise<string> {
    const { shops, lasting } = this;
    for (const { name } of shops.all) this.seen.get(name);
    // If Redis is away, the gauges say so.
    const installed = [...lasting].map(async ([name, labels]) => {
      const read = (redis: Parameters<typeof readManifests>[0]) => readManifests(redis, keysOf(name));
      const shop = shops.get(name)!;
      const reading = shops.areFew
        ? read((await shop.link.session()).redis)
        : shops.watch.remember(shop, 'plug-ins', read);
      allow(labels, await reading);
    });
    await Promise.all([this.gauges.refresh(), Promise.allSettled(installed)]);
    // prom-client hashes its labels on each call, which is too dear for each outcome.
    this.results.reset();
    for (const [shop, counts] of this.totals) {
      const zeroes = this.labelsToZero(shop)?.zeroes ?? [];
      for (const { count, ...labels } of [...zeroes, ...counts]) this.results.inc({ shop, ...labels }, count);
    }
    return this.registry.metrics();
  }

  /** Among many shops, only those that the settings name get the counts that are 0. */
  private labelsToZero(shop: string): OutcomeLabels | undefined {
    if (shop === OTHERS) return this.shops.areFew ? undefined : this.sharedLabels;
    return this.shops.areFew || this.settings.shops.includes(shop) ? this.lasting.get(shop) : undefined;
  }

  private begin({ name, link }: Shop): Shift {
    this.seen.get(name);
    const recorder = new Recorder(link, this.lasting.get(name) ?? this.sharedLabels);
    this.awake.set(name, { recorder, commands: 0 });
    recorder.start();
    return {
      settle: () => true,
      end: () => {
        this.awake.delete(name);
        if (!this.lasting.has(name)) this.forget(name);
        return recorder.stop();
      },
    };
  }

  /** A worker can be awake by itself, as for a deadline. */
  private atWork(name: string) {
    if (!this.awake.has(name)) this.shops.get(name)?.wake();
    return this.awake.get(name);
  }

  private count(name: string, outcomes: Outcome[], latencyMs: number): void {
    const shop = this.atWork(name);
    if (!shop) return;
    if ((shop.commands += outcomes.length) >= BUSY_COMMANDS && !this.totals.has(name)) this.giveCounters(name);
    const label = this.labelOf(name);
    this.totals.get(label.shop)!.merge(shop.recorder.count(outcomes, latencyMs));
    // The producer's clock may run ahead, and a hand-made job may have no time at all.
    this.latency.observe(label, latencyMs > 0 ? latencyMs / 1000 : 0);
  }

  private labelOf(shop: string) {
    return { shop: this.totals.has(shop) ? shop : OTHERS };
  }

  private meet(name: string): string {
    if (this.lasting.size >= FEW_SHOPS) return name;
    this.lasting.set(name, this.newLabels());
    this.giveCounters(name);
    return name;
  }

  private giveCounters(shop: string): void {
    this.totals.set(shop, new OutcomeCounts());
    this.conflicts.inc({ shop }, 0);
    this.latency.zero({ shop });
    this.commitSize.zero({ shop });
  }

  private forget(shop: string): void {
    this.lasting.delete(shop);
    this.totals.delete(shop);
    for (const metric of [this.conflicts, this.latency, this.commitSize]) metric.remove({ shop });
  }

  private newLabels(): OutcomeLabels {
    const loaded = this.settings.plugins.map(({ manifest }) => manifest);
    return allow(new OutcomeLabels(), loaded);
  }

  private describe<Label extends string>(name: string, help: string, ...labelNames: Label[]) {
    return { name: `stockade_${name}`, help, labelNames, registers: [this.registry] };
  }
}

function allow(labels: OutcomeLabels, manifests: Manifest[]): OutcomeLabels {
  for (const type of commandsOfPlugins(manifests).keys()) labels.allow(type);
  return labels;
}
