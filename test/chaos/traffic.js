import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/redis-node.js';
import { DROPS } from '../workload/mixes.js';
import { Workload } from '../workload/workload.js';
import { Ledger } from './ledger.js';
import { Onlooker } from './onlooker.js';
import { failure } from './ways-in.js';

const CALLERS = 2;
/** A caller whose call is stuck starts its next one, so that a stalled job does not stop the load. */
const IMPATIENCE_MS = 1_500;
const MAX_WAITING = 3_000;
const RETRY_MS = 300;
/** Between the calls of a trickle. A lone command costs as much as dozens in a batch. */
const TRICKLE_MS = 400;
/** Over HTTP and as plain jobs, a lone command costs a request or a job of its own. */
const MOST_ALONE = 8;

/** One shop's callers. All that they learn goes into the ledger. */
export class Traffic {
  counts = { repeats: 0, enqueued: 0, overHttp: 0, asPlainJobs: 0, idsPruned: 0, unknownOutcomes: 0, refused: 0 };
  /** Each way in and type of command that has been accepted by it, as in `http place-order`. */
  covered = new Set();
  /** Distinct commands that were queued, or may have been. */
  queued = 0;
  answers = 0;
  /** Past this many commands the load drops to a trickle, which keeps it from finishing ahead of the faults. */
  quota = 0;
  waiting = 0;
  lastError;
  #repeatable = [];
  #sending = true;
  #open = true;
  #mayReuseIds = true;
  #reusing = 0;

  constructor({ shop, makeClient, http, plain, random, violations }) {
    Object.assign(this, { shop, http, plain, random, violations });
    this.ledger = new Ledger(violations);
    this.workload = new Workload(random, DROPS);
    this.patient = [makeClient({ timeoutMs: 120_000 }), makeClient({ timeoutMs: 120_000 })];
    // It gives up early, so that outages leave outcomes unknown.
    this.hasty = makeClient({ timeoutMs: 1_500 });
    // It sends nothing else: a client that awaits a result would add a lost job again, and hide the loss.
    this.enqueuer = makeClient({ timeoutMs: 5_000 });
    this.reader = makeClient();
    this.onlooker = new Onlooker({ ...this, earlier: () => this.#earlier() });
  }

  async start() {
    const opening = this.workload.opening().map((command) => this.ledger.enter(command));
    await this.#deliver(opening, this.#resend, { insist: true });
    for (let i = 0; i < CALLERS; i++) void this.#call();
    for (const client of [this.enqueuer, this.http]) void this.#keepEnqueuing(client);
    this.onlooker.start();
  }

  /** Starts no new commands. Those under way are seen through. */
  stopSending() {
    this.#sending = false;
  }

  /** Stops retrying and reading too. */
  stop() {
    this.#sending = this.#open = false;
    this.onlooker.stop();
  }

  /** Sends commands that were pruned again, by every way in. */
  sendAgain(entries) {
    const clients = [this.patient[1], this.http, this.plain];
    for (const client of clients) {
      const some = entries.splice(0, MOST_ALONE);
      void this.#sendEach(client, some);
      void this.#sendBatch(client, entries.splice(0, entries.length / clients.length));
    }
    const accepted = entries.filter(({ prunable }) => prunable);
    for (const client of [this.enqueuer, this.http]) {
      for (const entry of accepted.splice(0, MOST_ALONE)) void this.#enqueue(client, entry);
    }
  }

  /** Other content that was on its way when its id's rejection was pruned would be a new command. */
  async withoutReusingIds(work) {
    this.#mayReuseIds = false;
    await eventually('reused ids to be answered', () => this.#reusing === 0);
    return work().finally(() => (this.#mayReuseIds = true));
  }

  async #call() {
    const { between, chance } = this.random;
    while (this.#sending) {
      const trickle = this.queued + this.waiting >= this.quota;
      if (trickle || this.waiting > MAX_WAITING) await sleep(TRICKLE_MS);
      if (this.waiting > MAX_WAITING || !this.#sending) continue;
      const size = trickle || chance(0.25) ? between(1, MOST_ALONE) : between(200, 1_000);
      await Promise.race([this.#burst(size), sleep(IMPATIENCE_MS)]);
    }
  }

  /** Goes on while the other callers are stuck, which is just when an acknowledgement could come too early. */
  async #keepEnqueuing(client) {
    while (this.#sending) await Promise.all([this.#enqueue(client), sleep(TRICKLE_MS)]);
  }

  #burst(size) {
    const { chance, pick } = this.random;
    if (chance(0.1)) return Promise.all(Array.from({ length: size }, () => this.#enqueue(this.enqueuer)));

    const client = chance(0.1) ? this.hasty : pick(this.patient);
    const entries = Array.from({ length: size }, () => this.#nextEntry());
    if (chance(0.2)) void this.#reuseId(client);
    if (chance(0.7)) return chance(0.75) ? this.#sendBatch(client, entries) : this.#sendEach(client, entries);
    const other = pick([this.http, this.plain]);
    return size > MOST_ALONE ? this.#sendBatch(other, entries) : this.#sendEach(other, entries);
  }

  #sendBatch(client, entries) {
    if (entries.length > 0) return this.#deliver(entries, (commands) => client.sendBatch(commands), { client });
  }

  #sendEach(client, entries) {
    const send = async ([command]) => [await client.send(command)];
    return Promise.all(entries.map((entry) => this.#deliver([entry], send, { client })));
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

  #enqueue(client, entry = this.ledger.enter(this.workload.next())) {
    const pruned = Boolean(entry.prunable);
    const enqueue = async ([command]) => {
      const metLostData = this.ledger.watchForLostData();
      try {
        await client.enqueue(command);
      } catch (error) {
        if (error.code === 'id_pruned') return [{ reason: error.code }];
        throw error;
      }
      // It may have been queued before any service noticed the loss, in files that the operator then throws away.
      if (metLostData()) throw failure('outcome_unknown', 'It may be queued on the wrong files');
      if (pruned) this.violations.add('missed-id-pruned', command.id);
      entry.enqueued = true;
      this.counts.enqueued++;
      return [];
    };
    return this.#deliver([entry], enqueue, { client });
  }

  /** Uses a patient client, since hasty retries would keep a backlog from ever draining. */
  #resend = (commands) => this.patient[0].sendBatch(commands);

  /** Sends again for as long as the outcome is unknown. What is refused outright is left, and must never run. */
  async #deliver(entries, send, { client, insist = false }) {
    this.waiting += entries.length;
    while (this.#open) {
      const metLostData = this.ledger.watchForLostData();
      try {
        const results = await send(entries.map(({ command }) => command));
        this.#markQueued(entries);
        if (client === this.http) this.counts.overHttp += entries.length;
        if (client === this.plain) this.counts.asPlainJobs += entries.length;
        const way = client === this.http ? 'http' : client === this.plain ? 'job' : 'client';
        results.forEach((result, i) => this.#answered(entries[i], result, way));
        break;
      } catch (error) {
        this.lastError = error.message;
        if (error.code === 'outcome_unknown') {
          this.counts.unknownOutcomes += entries.length;
          this.#markQueued(entries);
          [send, client, insist] = [this.#resend, undefined, true];
        } else {
          this.ledger.refused(error, metLostData());
          this.counts.refused += entries.length;
        }
        await sleep(RETRY_MS);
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

  #answered(entry, result, way) {
    if (result.status === 'accepted' && !result.replayed) this.covered.add(`${way} ${result.type}`);
    this.answers++;
    if (result.reason === 'id_pruned') this.counts.idsPruned++;
    if (!entry.told) this.workload.learn(entry.command, result);
    this.ledger.answered(entry, result);
  }

  async #reuseId(client) {
    const entry = this.#earlier();
    if (!entry.told || entry.lapsed || !this.#mayReuseIds) return;
    const other = { ...entry.command, metadata: { content: 'other' } };
    const metLostData = this.ledger.watchForLostData();
    this.#reusing++;
    const enqueues = this.random.chance(0.3);
    const sending = enqueues ? this.enqueuer.enqueue(other) : client.send(other);
    const answer = await sending.catch((error) => error);
    this.#reusing--;
    const verdict = answer.code ?? answer.reason;
    // On lost files the id may be unknown, and `enqueue` then takes it.
    if (enqueues && metLostData()) entry.mayShowConflict = true;
    if (verdict === 'id_conflict' || verdict === 'outcome_unknown') return;
    if (verdict === 'id_pruned') this.ledger.toldPruned(entry);
    else if (answer instanceof Error) this.ledger.refused(answer, metLostData());
    else if (!enqueues || !metLostData()) this.violations.add('missed-id-conflict', other.id, answer);
  }
}
