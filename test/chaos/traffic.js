import { setTimeout as sleep } from 'node:timers/promises';
import { Ledger, sighting } from './ledger.js';
import { LONG_HOLD_MS, Workload } from './workload.js';

const CALLERS = 3;
/** A caller whose call is stuck starts its next one, so that a stalled job does not stop the load. */
const IMPATIENCE_MS = 700;
const MAX_WAITING = 3_000;
const RETRY_MS = 150;
const NOT_QUEUED = ['unavailable', 'overloaded'];

/** One shop's callers, readers and follower. All that they learn goes into the ledger. */
export class Traffic {
  counts = { repeats: 0, enqueued: 0, unknownOutcomes: 0, refused: 0, reads: 0 };
  /** Distinct commands that were queued, or may have been. */
  queued = 0;
  answers = 0;
  /** Past this many commands the load drops to a trickle, which keeps it from finishing ahead of the faults. */
  quota = 0;
  waiting = 0;
  /** Holds that the follower expects to see end. */
  shortHolds = new Set();
  cursor = '0';
  #repeatable = [];
  #sending = true;
  #open = true;

  constructor({ shop, makeClient, random, violations }) {
    Object.assign(this, { shop, random, violations });
    this.ledger = new Ledger(violations);
    this.workload = new Workload(random);
    this.patient = [makeClient({ timeoutMs: 120_000 }), makeClient({ timeoutMs: 120_000 })];
    // It gives up early, so that outages leave outcomes unknown.
    this.hasty = makeClient({ timeoutMs: 1_500 });
    // It sends nothing else: a client that awaits a result would add a lost job again, and hide the loss.
    this.enqueuer = makeClient({ timeoutMs: 5_000 });
    this.reader = makeClient();
  }

  async start() {
    const opening = this.workload.opening().map((command) => this.ledger.enter(command));
    await this.#deliver(opening, this.#resend, { insist: true });
    for (let i = 0; i < CALLERS; i++) void this.#call();
    void this.#keepEnqueuing();
    void this.#keepReading(() => this.#follow());
    void this.#keepReading(() => this.#look());
  }

  /** Starts no new commands. Those under way are seen through. */
  stopSending() {
    this.#sending = false;
  }

  /** Stops retrying and reading too. */
  stop() {
    this.#sending = this.#open = false;
  }

  async #call() {
    const { between, chance } = this.random;
    while (this.#sending) {
      const trickle = this.queued + this.waiting >= this.quota;
      if (trickle || this.waiting > MAX_WAITING) await sleep(RETRY_MS);
      if (this.waiting > MAX_WAITING || !this.#sending) continue;
      const size = trickle || chance(0.25) ? between(1, 8) : between(100, 900);
      await Promise.race([this.#burst(size), sleep(IMPATIENCE_MS)]);
    }
  }

  /** Goes on while the other callers are stuck, which is just when an acknowledgement could come too early. */
  async #keepEnqueuing() {
    while (this.#sending) await Promise.all([this.#enqueue(), sleep(RETRY_MS)]);
  }

  #burst(size) {
    const { chance, pick } = this.random;
    if (chance(0.1)) return Promise.all(Array.from({ length: size }, () => this.#enqueue()));

    const client = chance(0.15) ? this.hasty : pick(this.patient);
    const entries = Array.from({ length: size }, () => this.#nextEntry());
    if (chance(0.2)) void this.#reuseId(client);
    if (chance(0.75)) return this.#deliver(entries, (commands) => client.sendBatch(commands));
    const send = async ([command]) => [await client.send(command)];
    return Promise.all(entries.map((entry) => this.#deliver([entry], send)));
  }

  /** A new command, or now and then an earlier one: perhaps still under way, perhaps from before many faults. */
  #nextEntry() {
    if (this.#repeatable.length > 0 && this.random.chance(0.04)) {
      this.counts.repeats++;
      return this.#earlier();
    }
    const entry = this.ledger.enter(this.workload.next());
    this.#repeatable.push(entry);
    return entry;
  }

  #earlier() {
    const { between, chance } = this.random;
    const { length } = this.#repeatable;
    return this.#repeatable[between(chance(0.5) ? Math.max(length - 500, 0) : 0, length - 1)];
  }

  #enqueue() {
    const entry = this.ledger.enter(this.workload.next());
    return this.#deliver([entry], async ([command]) => {
      await this.enqueuer.enqueue(command);
      entry.enqueued = true;
      this.counts.enqueued++;
      return [];
    });
  }

  /** Uses a patient client, since hasty retries would keep a backlog from ever draining. */
  #resend = (commands) => this.patient[0].sendBatch(commands);

  /** Sends again for as long as the outcome is unknown. What is refused outright is left, and must never run. */
  async #deliver(entries, send, { insist = false } = {}) {
    this.waiting += entries.length;
    while (this.#open) {
      try {
        const results = await send(entries.map(({ command }) => command));
        this.#markQueued(entries);
        results.forEach((result, i) => this.#answered(entries[i], result));
        break;
      } catch (error) {
        if (error.code === 'outcome_unknown') {
          this.counts.unknownOutcomes += entries.length;
          this.#markQueued(entries);
          [send, insist] = [this.#resend, true];
        } else {
          this.#expectRefusal(error);
          this.counts.refused += entries.length;
        }
        await sleep(RETRY_MS * 2);
        if (!insist) break;
      }
    }
    this.waiting -= entries.length;
  }

  #markQueued(entries) {
    for (const entry of entries) {
      if (!entry.mayRun) this.queued++;
      entry.mayRun = true;
    }
  }

  #answered(entry, result) {
    this.answers++;
    if (!entry.told) this.workload.learn(entry.command, result);
    this.ledger.answered(entry, result);
  }

  async #reuseId(client) {
    const { command, told } = this.#earlier();
    if (!told) return;
    try {
      const { reason } = await client.send({ ...command, metadata: { content: 'other' } });
      this.violations.expectSame('missed-id-conflict', command.id, reason, 'id_conflict');
    } catch (error) {
      if (error.code !== 'outcome_unknown') this.#expectRefusal(error);
    }
  }

  #expectRefusal(error) {
    if (!NOT_QUEUED.includes(error.code)) this.violations.add('unexpected-error', `${error.code}: ${error.message}`);
  }

  async #keepReading(read) {
    while (this.#open) {
      try {
        await read();
      } catch (error) {
        this.#expectRefusal(error);
        await sleep(RETRY_MS);
      }
    }
  }

  async #follow() {
    const page = await this.reader.events({ cursor: this.cursor, limit: 1_000, waitMs: 500 });
    if (!this.#open) return;
    for (const event of page.items) {
      this.ledger.followed.push(JSON.stringify(event));
      const { order } = event;
      if (!order) continue;
      const short = order.state === 'held' && Date.parse(order.expiresAt) - Date.now() < LONG_HOLD_MS / 2;
      this.shortHolds[short ? 'add' : 'delete'](order.orderId);
    }
    this.cursor = page.cursor;
    if (page.items.length < 1_000) await sleep(100);
  }

  async #look() {
    const { reader, workload } = this;
    const see = (kind, views) => {
      for (const view of views) if (view && this.#open) this.ledger.sightings.add(sighting[kind](view));
    };
    await sleep(50);
    await this.random.pick([
      async () => see('sale', [await reader.sale(workload.sales.pick())]),
      async () => see('sale', (await reader.sales({ limit: 10 })).items),
      async () => see('user', [await reader.user(workload.user())]),
      async () => see('order', [await reader.order(workload.holds.pick())]),
      async () => see('order', (await reader.orders({ userId: workload.user(), limit: 10 })).items),
      async () => see('listing', (await reader.market({ limit: 10 })).items),
      () => this.#lookUpResult(),
    ])();
    this.counts.reads++;
  }

  async #lookUpResult() {
    const entry = this.#earlier();
    if (!entry) return;
    const { command, told } = entry;
    const result = await this.reader.result(command.id);
    if (result) this.ledger.read(entry, result);
    else if (told) this.violations.add('lost-result', command.id, told);
  }
}
