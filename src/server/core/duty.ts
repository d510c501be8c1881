import type { Alarms } from './alarms.js';

export type Ending = 'sleep' | 'shutdown' | 'removal';

/** What a module does for a shop from one waking to the next sleep, with the connections and memory that this takes. */
export interface Shift {
  /** Resolves once it has got going. Few shops are woken at a time, and the next waits for this. */
  ready?: Promise<unknown>;
  /** Finishes what it can, and says whether nothing is left. It must then have set an alarm for any work that falls due later. */
  settle(): boolean | Promise<boolean>;
  end(why: Ending): void | Promise<void>;
}

/** One module's work for one shop. Each duty sleeps by itself, so a webhook that keeps failing holds no worker open. */
export class Duty {
  shift: Shift | undefined;
  /** Whether it waits for its shop's turn to wake. */
  isWanted = false;
  /** When the shop last had work, after which more may follow. */
  private activeAt = -Infinity;
  private requests = 0;
  private isSettling = false;
  private ended: Promise<unknown> = Promise.resolve();
  private isOver = false;

  constructor(
    private readonly begin: (alarms: Alarms) => Shift,
    private readonly alarms: Alarms,
  ) {}

  /** Asks for a shift, or keeps the present one. Unless it `lingers`, it may sleep again once its chores are done. */
  request(lingers: boolean): void {
    this.requests++;
    if (lingers) this.activeAt = performance.now();
    this.isWanted = !this.shift && !this.isOver;
  }

  beginIfWanted(): void {
    if (this.isWanted) this.shift = this.begin(this.alarms);
    this.isWanted = false;
  }

  /** Ends the shift if nothing has happened for so long and nothing is left, and says whether it did. */
  async sleepAfter(quietMs: number): Promise<boolean> {
    const { shift, requests } = this;
    if (!shift || this.isSettling || performance.now() - this.activeAt < quietMs) return false;
    this.isSettling = true;
    const isDone = await shift.settle();
    this.isSettling = false;
    if (!isDone || requests !== this.requests || shift !== this.shift) return false;
    await this.endShift('sleep');
    return true;
  }

  async end(why: Exclude<Ending, 'sleep'>): Promise<void> {
    [this.isOver, this.isWanted] = [true, false];
    await this.endShift(why);
    this.alarms.clear();
  }

  private async endShift(why: Ending): Promise<void> {
    const { shift } = this;
    this.shift = undefined;
    await (this.ended = Promise.all([this.ended, shift?.end(why)]).then(() => undefined));
  }
}
