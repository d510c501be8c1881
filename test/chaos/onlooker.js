import { setTimeout as sleep } from 'node:timers/promises';
import { LONG_HOLD_MS } from '../workload/values.js';
import { sighting } from './ledger.js';

const RETRY_MS = 150;
const PAUSE_MS = { following: 200, looking: 100 };

/** Follows one shop's journal, and reads the shop at random. */
export class Onlooker {
  reads = 0;
  /** Holds that the follower expects to see end. */
  shortHolds = new Set();
  /** When the last hold, listing, offer or sale runs out, of those that do so within the round. */
  lastDeadlineMs = 0;
  cursor = '0';
  /** The time of the last event that was followed. */
  reachedMs = 0;
  #open = true;

  /** `earlier` picks an entry of the ledger. */
  constructor({ reader, ledger, workload, random, earlier }) {
    Object.assign(this, { reader, ledger, workload, random, earlier });
  }

  start() {
    void this.#keepReading(() => this.#follow());
    void this.#keepReading(() => this.#look());
  }

  stop() {
    this.#open = false;
  }

  async #keepReading(read) {
    while (this.#open) {
      const metLostData = this.ledger.watchForLostData();
      try {
        await read();
      } catch (error) {
        if (error.code !== 'cursor_diverged' || !metLostData()) this.ledger.refused(error, metLostData());
        await sleep(RETRY_MS);
      }
    }
  }

  async #follow() {
    const page = await this.reader.events({ cursor: this.cursor, limit: 1_000, waitMs: 500 });
    if (!this.#open) return;
    for (const event of page.items) {
      this.ledger.followed.push(JSON.stringify(event));
      this.#noteDeadline(event);
    }
    this.cursor = page.cursor;
    if (page.items.length > 0) this.reachedMs = Date.parse(page.items.at(-1).at);
    if (page.items.length < 1_000) await sleep(PAUSE_MS.following);
  }

  #noteDeadline({ at, order, offer, sale, expiresAt }) {
    const time = Date.parse(order?.expiresAt ?? offer?.expiresAt ?? sale?.endsAt ?? expiresAt);
    if (time - Date.parse(at) < LONG_HOLD_MS / 2) this.lastDeadlineMs = Math.max(this.lastDeadlineMs, time);
    if (order) this.shortHolds[order.state === 'held' && time <= this.lastDeadlineMs ? 'add' : 'delete'](order.orderId);
  }

  async #look() {
    const { reader, workload, random } = this;
    const see = (kind, views) => {
      for (const view of views) if (view && this.#open) this.ledger.sightings.add(sighting[kind](view));
    };
    await sleep(PAUSE_MS.looking);
    await random.pick([
      async () => see('sale', [await reader.sale(workload.sales.pick())]),
      async () => see('sale', (await reader.sales({ limit: 10 })).items),
      async () => see('user', [await reader.user(random.pick(workload.users))]),
      async () => see('order', [await reader.order(workload.holds.pick())]),
      async () => see('order', (await reader.orders({ userId: random.pick(workload.users), limit: 10 })).items),
      async () => see('listing', (await reader.market({ limit: 10 })).items),
      async () => see('offer', [await reader.offer(workload.offers.pick())]),
      async () => see('quota', [await reader.quota(workload.seatedQuotas.pick())]),
      () => this.#lookUpResult(),
    ])();
    this.reads++;
  }

  async #lookUpResult() {
    const { ledger } = this;
    const entry = this.earlier();
    if (!entry) return;
    const { command, told } = entry;
    const metLostData = ledger.watchForLostData();
    const result = await this.reader.result(command.id);
    const mayBeGone = entry.prunable || entry.told !== told || metLostData();
    if (result && entry.mayShowConflict) delete result.conflict;
    if (result) ledger.read(entry, result);
    else if (told && !mayBeGone) ledger.violations.add('lost-result', command.id, told);
  }
}
