import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { keysOf } from '../../dist/contract/names.js';
import { listFollowers } from '../../dist/store/followers.js';
import { releaseParked } from '../../dist/store/parking.js';
import { THRIFTY_GC } from './launcher.js';

const PROCESS = new URL('handler-process.js', import.meta.url);
const NAME = 'chaos';
const EVENTS = ['order.*', 'offer.*'];
const LIVES_MS = [3_000, 6_000, 9_000];
/** Lives are longer in a round of more commands than this, or starting processes would take a fifth of its CPU time. */
const SHORT_ROUND = 100_000;
const RETRY_PARKED_MS = 4_000;
const STUCK_MS = 60_000;

/** Written out, and not taken from the product. */
const subjectsOf = ({ order, remainder, offer, takerOfferId }) => [
  ...[order, remainder].filter(Boolean).map(({ orderId }) => `order ${orderId}`),
  ...[offer?.offerId, takerOfferId].filter(Boolean).map((offerId) => `offer ${offerId}`),
];

/**
 * Checks what the handlers noted against the journal. An event may begin only once the one before it of each of its
 * orders and offers has ended. Unless Redis has `goneBack` to older files, it may not begin again after the next has.
 */
export function checkHandled(events, notes, violations, { goneBack, cutShort }) {
  const [before, last] = [new Map(), new Map()];
  for (const event of events.filter(({ type }) => /^(order|offer)\./.test(type))) {
    before.set(
      event.cursor,
      subjectsOf(event).flatMap((subject) => last.get(subject) ?? []),
    );
    for (const subject of subjectsOf(event)) last.set(subject, event.cursor);
  }
  const [ended, overtaken] = [new Set(), new Set()];
  for (const [what, cursor] of notes.map((note) => note.split(' '))) {
    if (what === 'ended') ended.add(cursor);
    else if (!before.has(cursor) && !cutShort) violations.add('handled-unknown', cursor);
    else if (overtaken.has(cursor) && !goneBack)
      violations.add('handled-out-of-order', `${cursor} began after its next`);
    for (const earlier of what === 'began' ? (before.get(cursor) ?? []) : []) {
      if (!ended.has(earlier)) violations.add('handled-out-of-order', `${cursor} began before ${earlier} had ended`);
      overtaken.add(earlier);
    }
  }
  for (const cursor of cutShort ? [] : before.keys()) if (!ended.has(cursor)) violations.add('never-handled', cursor);
  return ended.size;
}

/** Two processes that share a handler of each shop, and are killed every few seconds. What they park is retried. */
export class Handlers {
  counts = { handlerKills: 0, parkedAndRetried: 0 };
  dir = mkdtempSync(join(tmpdir(), 'handlers-'));
  #children = new Set();
  #killing = true;
  #open = true;

  constructor({ dist, topology, shops, commands, random, violations }) {
    Object.assign(this, { dist, topology, shops, random, violations });
    this.livesMs = LIVES_MS.map((ms) => ms * Math.max(1, commands / SHORT_ROUND));
  }

  async start() {
    for (const child of await Promise.all([this.#fork(), this.#fork()])) void this.#keepKilling(child);
    void this.#keepRetrying();
  }

  /** Waits until each handler has handled everything, for as long as any gets further. */
  async rest() {
    this.#killing = false;
    for (let seen, seenAt; !this.violations.any; await sleep(100)) {
      const states = await Promise.all(this.shops.map((shop) => this.#on(shop, listFollowers)));
      if (states.every((state) => state?.[0]?.lag === 0 && state[0].parked === 0)) return;
      const now = states.map((state) => [state?.[0]?.cursor, state?.[0]?.parked]).join();
      if (now !== seen) [seen, seenAt] = [now, performance.now()];
      else if (performance.now() > seenAt + STUCK_MS)
        this.violations.add('stuck', `handlers: ${JSON.stringify(states)}`);
    }
  }

  stop() {
    this.#open = this.#killing = false;
    for (const child of this.#children) child.kill('SIGKILL');
  }

  /** Returns how many of a shop's events were handled. */
  verify({ shop, ledger, violations }, round) {
    const notes = readFileSync(join(this.dir, `${shop}.handled`), 'utf8')
      .split('\n')
      .slice(0, -1);
    return checkHandled(
      ledger.followed.map((text) => JSON.parse(text)),
      notes,
      violations,
      round,
    );
  }

  async #fork() {
    const { dist, topology, shops } = this;
    const task = { dist, target: topology.target, shops, name: NAME, events: EVENTS, dir: this.dir };
    const child = fork(PROCESS, [JSON.stringify(task)], { execArgv: [THRIFTY_GC] });
    this.#children.add(child);
    const exited = once(child, 'exit').then(([code, signal]) => {
      this.#children.delete(child);
      if (!child.killed) this.violations.add('handler-crashed', `with ${code ?? signal}`);
    });
    await Promise.race([once(child, 'message'), exited]);
    return child;
  }

  async #keepKilling(child) {
    for (;;) {
      await sleep(this.random.pick(this.livesMs));
      if (!this.#killing) return;
      child.kill('SIGKILL');
      this.counts.handlerKills++;
      child = await this.#fork();
    }
  }

  async #keepRetrying() {
    while (this.#open) {
      await sleep(this.#killing ? RETRY_PARKED_MS : RETRY_PARKED_MS / 4);
      for (const shop of this.shops) {
        const retried = await this.#on(shop, (redis, keys) => releaseParked(redis, keys, `handler:${NAME}`, 'retry'));
        this.counts.parkedAndRetried += retried ?? 0;
      }
    }
  }

  /** Gives nothing while the shop's Redis is away. */
  #on(shop, work) {
    return this.topology
      .primaryOf(shop)
      .then((primary) => primary.using((redis) => work(redis, keysOf(shop))))
      .catch(() => undefined);
  }
}
