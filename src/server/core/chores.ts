import type { Connection } from '../../redis/connection.js';
import type { Link } from '../../redis/link.js';
import { type Alarm, Alarms } from './alarms.js';

/** A shop may sleep though a chore fails, or a Redis that is unfit would keep them all awake. It wakes to try again. */
const retryMs = (shops: number) => Math.max(5_000, shops * 100);

/**
 * One bounded piece of background work. It returns true to be run again without a pause. It runs only while its shop
 * is awake, and any commit or job wakes that. For work that falls due later, it sets its alarm.
 */
export type Chore = (redis: Connection, alarm?: Alarm) => Promise<boolean | void>;

interface Loop {
  /** Calls of `settle`, which learn from the next run whether the chore has more to do. */
  asking: ((isDone: boolean) => void)[];
  endPause?: () => void;
}

/** Repeats a shop's background work. A chore that fails is reported and tried again later. */
export class Chores {
  private readonly loops: Loop[] = [];
  private isStopped = false;

  constructor(
    private readonly link: Link,
    private readonly report: (chore: string, error: unknown) => void,
    private readonly alarms = new Alarms(),
  ) {}

  repeat(name: string, everyMs: number, chore: Chore): void {
    const loop = { asking: [] };
    this.loops.push(loop);
    void this.run(loop, name, everyMs, chore);
  }

  /** Runs each chore once more, and says whether none has more to do. */
  async settle(): Promise<boolean> {
    if (this.isStopped) return true;
    const answers = this.loops.map((loop) => new Promise<boolean>((resolve) => loop.asking.push(resolve)));
    for (const { endPause } of this.loops) endPause?.();
    return (await Promise.all(answers)).every(Boolean);
  }

  stop(): void {
    this.isStopped = true;
    for (const { endPause } of this.loops) endPause?.();
  }

  private async run(loop: Loop, name: string, everyMs: number, chore: Chore): Promise<void> {
    const { link, alarms } = this;
    const [alarm, retry] = [alarms.of(name), alarms.of(`${name} again`)];
    while (!this.isStopped) {
      const asking = loop.asking.splice(0);
      let hasMore = false;
      try {
        hasMore = (await chore((await link.session()).redis, alarm)) === true;
        retry.set(Infinity);
      } catch (error) {
        if (!this.isStopped) {
          this.report(name, error);
          retry.set(retryMs(alarms.countShops()));
          // The primary may have moved.
          if ((error as Error).name === 'ReplyError') link.drop();
        }
      }
      for (const answer of asking) answer(!hasMore);
      if (hasMore || loop.asking.length > 0 || this.isStopped) continue;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, everyMs).unref();
        loop.endPause = () => resolve(clearTimeout(timer));
      });
    }
    for (const answer of loop.asking) answer(true);
  }
}
