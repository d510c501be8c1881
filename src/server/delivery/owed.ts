import type { ShopEvent } from '../../contract/events.js';
import { limits } from '../../contract/limits.js';
import { Warnings } from '../../queue/warnings.js';
import { numberOf } from '../../store/cursors.js';
import type { Saving } from '../../store/followers.js';
import {
  BlockedLanes,
  loadParking,
  type ParkedEvent,
  type ParkingChange,
  type ParkingFailure,
} from '../../store/parking.js';
import { LONGEST_MESSAGE, type Run } from './follower.js';
import { Sequencer } from './sequencer.js';

/** Each takes some memory in Redis and here. A follower that has parked this many reads no further. */
const MOST_PARKED = 100_000;

/** An event that a follower has read, and has yet to deliver. */
export interface Debt<Message> extends ParkedEvent {
  number: number;
  /** The cursor before it, unless it comes back from parking. */
  after: string;
  /** Its place among the events that the follower wants. One that comes back from parking has none. */
  place: number | undefined;
  message: Message;
}

/** What a kind of follower makes of events. */
export interface Outlet<Message> {
  types: RegExp;
  /** Events that share a lane are delivered one after the other. */
  lanesOf(event: ShopEvent): string[];
  messageOf(event: ShopEvent): Message;
  hasRoom(): boolean;
  /** More events have been read, or no more can be. */
  onRead(): void;
}

/** A range of events' numbers. It stands for those within it that are of the follower's types. */
type Stretch = [from: number, to: number];

/** Of the events from the cursor to `readTo`, only these are neither delivered nor parked. */
interface Progress {
  readTo: number;
  owed: (number | Stretch)[];
}

/**
 * The events that a webhook or handler owes. It reads them, lets each go once the earlier ones of its lanes are done,
 * and parks those that are given up on, along with all that follow in their lanes.
 */
export class Owed<Message extends { body: string }> {
  /** Those that may be delivered now, for the outlet to take. */
  readonly ready: Debt<Message>[] = [];
  bytes = 0;
  private readonly sequencer = new Sequencer<Debt<Message>>((debt) => this.released.push(debt));
  private readonly released: Debt<Message>[] = [];
  private parking = { count: 0, blocked: new BlockedLanes(), freed: new Set<number>() };
  private readonly unsaved: ParkingChange[] = [];
  /** What earlier runs left. The stretches are in reverse, and each goes once it has been read again. */
  private readonly inherited: { readTo: number; owed: Stretch[] };
  private hasLoaded = false;
  private cursor: string;
  private places = 0;
  private saved: { cursor: string; progress: string };
  private readonly warnings: Warnings;
  private onRoom: (() => void) | undefined;

  constructor(
    private readonly run: Run,
    private readonly outlet: Outlet<Message>,
  ) {
    const { readTo = 0, owed = [] } = JSON.parse(run.progress || '{}') as Partial<Progress>;
    this.inherited = { readTo, owed: owed.map((it): Stretch => (Array.isArray(it) ? it : [it, it])).reverse() };
    this.cursor = run.cursor;
    this.warnings = new Warnings(run.log);
    this.saved = { cursor: run.cursor, progress: run.progress };
    run.feed.isOwing = () => this.size + this.unsaved.length > 0;
  }

  get size(): number {
    return this.sequencer.size;
  }

  /** Whether it has read again every event that an earlier run can have handed out. */
  get hasRecovered(): boolean {
    return this.hasLoaded && this.parking.freed.size === 0 && numberOf(this.cursor) >= this.inherited.readTo;
  }

  /** Why it reads no further, if only an operator can change that. */
  get problem(): Error | undefined {
    if (this.parking.count < MOST_PARKED || !this.hasRecovered) return undefined;
    return new Error(
      `${this.parking.count} events are parked, so it takes no more until some are retried or discarded`,
    );
  }

  /** Ends only by throwing, as when the run is over. */
  async keepReading(): Promise<never> {
    const { run, outlet } = this;
    this.parking = await run.feed.reader.read((redis, keys) => loadParking(redis, keys, run.id));
    this.hasLoaded = true;
    if (this.problem) outlet.onRead();
    const behindCursor = [...this.parking.freed].filter((number) => number <= numberOf(this.cursor));
    for (;;) {
      while (!outlet.hasRoom() || this.problem) await new Promise<void>((resolve) => (this.onRoom = resolve));
      run.signal.throwIfAborted();
      if (behindCursor.length > 0) {
        const events = await run.feed.readNumbered(behindCursor.slice(0, limits.pageItems));
        behindCursor.splice(0, events.length);
        for (const event of events) this.meet(event);
      } else {
        for (const event of (await run.feed.next(this.cursor, run.signal)).items) {
          this.meet(event);
          this.cursor = event.cursor;
        }
      }
      this.sortReleased();
      outlet.onRead();
    }
  }

  /** The outlet may have room again. */
  readOn(): void {
    this.onRoom?.();
  }

  done(debt: Debt<Message>): void {
    if (debt.place === undefined) {
      this.unsaved.push([debt.number, '', '']);
      this.parking.count--;
    }
    this.remove(debt);
    this.sortReleased();
  }

  giveUp(debt: Debt<Message>, error: string): void {
    const failure: ParkingFailure = {
      cursor: debt.cursor,
      message: error.slice(0, LONGEST_MESSAGE),
      at: new Date().toISOString(),
    };
    this.warnings.warn('An event was parked', `${debt.type} ${debt.cursor}`);
    this.park(debt, JSON.stringify(failure));
    this.sortReleased();
  }

  /** Saves how far it has got and what it has parked. A further step is part of the same script, and gives the reply. */
  async save<Reply>(step?: Saving['step']): Promise<Reply | undefined> {
    const parking = [...this.unsaved];
    const now = this.position();
    const hasMoved = now.cursor !== this.saved.cursor || now.progress !== this.saved.progress;
    if (!hasMoved && parking.length === 0 && !step) return undefined;
    const reply = await this.run.write<Reply>({ fields: hasMoved ? now : {}, parking, step });
    this.saved = now;
    this.unsaved.splice(0, parking.length);
    return reply;
  }

  private meet(event: ShopEvent): void {
    const { outlet, inherited } = this;
    const { cursor, type } = event;
    const number = numberOf(cursor);
    const isFreed = this.parking.freed.delete(number);
    if (!isFreed && !outlet.types.test(type)) return;
    this.places++;
    if (!isFreed && number <= inherited.readTo && !this.wasOwed(number)) return;
    const place = isFreed ? undefined : this.places;
    const [lanes, message] = [outlet.lanesOf(event), outlet.messageOf(event)];
    this.bytes += message.body.length;
    this.sequencer.add({ cursor, type, lanes, number, after: this.cursor, place, message }, lanes);
  }

  private wasOwed(number: number): boolean {
    const { owed } = this.inherited;
    while (owed.length > 0 && owed.at(-1)![1] < number) owed.pop();
    return owed.length > 0 && owed.at(-1)![0] <= number;
  }

  /** An event whose turn has come is parked if one before it in a lane is. That may bring the turn of others. */
  private sortReleased(): void {
    for (const debt of this.released) {
      if (this.parking.blocked.holdUp(debt.number, debt.lanes)) this.park(debt, '');
      else this.ready.push(debt);
    }
    this.released.length = 0;
  }

  private park(debt: Debt<Message>, failure: string): void {
    const { cursor, type, lanes, number, place } = debt;
    this.unsaved.push([number, JSON.stringify({ cursor, type, lanes } satisfies ParkedEvent), failure]);
    if (place !== undefined) this.parking.count++;
    this.parking.blocked.add(number, lanes);
    this.remove(debt);
  }

  private remove(debt: Debt<Message>): void {
    this.bytes -= debt.message.body.length;
    this.sequencer.done(debt);
  }

  private position(): { cursor: string; progress: string } {
    const read = numberOf(this.cursor);
    const owed: Stretch[] = [];
    let [cursor, lastPlace] = [this.cursor, NaN];
    for (const { number, after, place } of this.sequencer.items()) {
      if (place === undefined) continue;
      if (owed.length === 0) cursor = after;
      if (place === lastPlace + 1) owed.at(-1)![1] = number;
      else owed.push([number, number]);
      lastPlace = place;
    }
    for (const [from, to] of this.inherited.owed.toReversed()) if (to > read) owed.push([Math.max(from, read + 1), to]);
    const progress: Progress = { readTo: Math.max(read, this.inherited.readTo), owed };
    return { cursor, progress: progress.readTo > numberOf(cursor) ? JSON.stringify(progress) : '' };
  }
}
