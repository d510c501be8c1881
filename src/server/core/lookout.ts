import type { Logger } from 'pino';
import { keysOf } from '../../contract/names.js';
import { LossWatch } from '../../engine/loss-watch.js';
import { Link } from '../../redis/link.js';
import { pressureProblem } from '../../redis/pressure.js';
import type { Session } from '../../redis/session.js';
import type { RedisTarget } from '../../redis/target.js';
import { stoppedBy } from '../../store/loss.js';
import type { Alarms } from './alarms.js';
import { Chores } from './chores.js';
import type { Shift } from './duty.js';

const LOOK_EVERY_MS = 1_000;

/** Watches, in every role, for what stops a whole shop while Redis still answers, and logs when that changes. */
export class Lookout {
  readonly lossWatch: LossWatch;
  /** Whether the last problem was a loss of commits. */
  foundLoss = false;
  private logged: string | undefined;

  /** `confirm` throws if the shop's data is gone because the shop was removed. */
  constructor(
    private readonly target: RedisTarget,
    private readonly shop: string,
    private readonly log: Logger,
    confirm: () => Promise<void>,
  ) {
    this.lossWatch = new LossWatch(keysOf(shop), confirm);
  }

  /** Any change to the head wakes the shop, so nothing can be lost unseen while it sleeps. */
  begin(alarms: Alarms): Shift {
    // Its own, because a wait for replicas holds up a whole connection.
    const link = new Link(this.target, this.shop);
    // The workers and /readyz already report an outage.
    const chores = new Chores(link, () => undefined, alarms);
    chores.repeat('look out', LOOK_EVERY_MS, async () => this.look(await link.session()));
    return {
      settle: () => chores.settle(),
      end() {
        chores.stop();
        link.close();
      },
    };
  }

  /** Remembers the shop's last commit, unless it is stopped. */
  async look(session: Session): Promise<void> {
    if (!(await this.problem(session))) await this.lossWatch.follow(session);
  }

  async problem(session: Session): Promise<string | undefined> {
    const [loss, pressure] = await Promise.all([this.lossWatch.check(session), pressureProblem(session.redis)]);
    this.foundLoss = !!loss;
    const problem = loss ? stoppedBy(loss) : pressure;
    if (problem !== this.logged) {
      if (problem) this.log.error({ shop: this.shop }, problem);
      else this.log.info({ shop: this.shop }, 'The shop goes on');
    }
    return (this.logged = problem);
  }
}
