import type { Logger } from 'pino';
import { keysOf } from '../../contract/names.js';
import { LossWatch } from '../../engine/loss-watch.js';
import { Link } from '../../redis/link.js';
import { pressureProblem } from '../../redis/pressure.js';
import type { Session } from '../../redis/session.js';
import type { RedisTarget } from '../../redis/target.js';
import { stoppedBy } from '../../store/loss.js';
import { Chores } from './chores.js';
import { IdleWatch } from './idle-watch.js';

const LOOK_EVERY_MS = 1_000;

/** Watches, in every role, for what stops a whole shop while Redis still answers, and logs when that changes. */
export class Lookout {
  readonly lossWatch: LossWatch;
  readonly idle: IdleWatch;
  /** Whether the last problem was a loss of commits. */
  foundLoss = false;
  /** Its own, because a wait for replicas holds up a whole connection. */
  private readonly link: Link;
  private readonly chores: Chores;
  private logged: string | undefined;

  constructor(
    target: RedisTarget,
    shop: string,
    private readonly log: Logger,
  ) {
    this.lossWatch = new LossWatch(keysOf(shop));
    this.idle = new IdleWatch(shop);
    this.link = new Link(target, shop);
    // The workers and /readyz already report an outage.
    this.chores = new Chores(this.link, this.idle.wake, this.idle);
  }

  start(): void {
    this.chores.repeat('see if the shop is idle', LOOK_EVERY_MS, (redis) => this.idle.look(redis), LOOK_EVERY_MS);
    this.chores.repeat('look out', LOOK_EVERY_MS, async () => {
      const session = await this.link.session();
      if (!(await this.problem(session))) await this.lossWatch.follow(session);
    });
  }

  async problem(session: Session): Promise<string | undefined> {
    const [loss, pressure] = await Promise.all([this.lossWatch.check(session), pressureProblem(session.redis)]);
    this.foundLoss = !!loss;
    const problem = loss ? stoppedBy(loss) : pressure;
    if (problem !== this.logged) {
      if (problem) this.log.error({ shop: this.link.shop }, problem);
      else this.log.info({ shop: this.link.shop }, 'The shop goes on');
    }
    return (this.logged = problem);
  }

  close(): void {
    this.chores.stop();
    this.link.close();
  }
}
