import type { Keys } from '../contract/names.js';
import type { Session } from '../redis/session.js';
import { numberOf } from '../store/cursors.js';
import { conversionProblem } from '../store/format.js';
import { parseHead } from '../store/head.js';
import { reportLoss } from '../store/loss.js';
import { journalHolds } from '../store/read-journal.js';

type Head = ReturnType<typeof parseHead>;

/** Workers of format 1 do not count their commits. */
const isLater = (a: Head, b: Head) => (a.commits - b.commits || numberOf(a.cursor) - numberOf(b.cursor)) > 0;

const describe = ({ commits, cursor }: Head) => `commit ${commits} and event ${numberOf(cursor)}`;

/**
 * Remembers the last durable commit of a shop that this process has seen. A Redis that lacks it was flushed,
 * restored or replaced by a replica that was behind, and going on would sell units again and run old ids anew.
 */
export class LossWatch {
  private seen = parseHead(null);
  private acceptedAtMs = 0;
  private readonly checked = new WeakMap<Session, string | null | undefined>();

  /** `confirm` is asked before a loss is reported, and throws if the shop was removed. */
  constructor(
    private readonly keys: Keys,
    private readonly confirm?: () => Promise<void>,
  ) {}

  get commits(): number {
    return this.seen.commits;
  }

  /** Only for a head that every replica which could be promoted holds. */
  saw(storedHead: string | null | undefined): void {
    const head = parseHead(storedHead);
    if (isLater(head, this.seen)) this.seen = head;
  }

  /** Stops the shop if this Redis lacks what was seen. Resolves with the loss for which it is stopped, if it is. */
  async check(session: Session): Promise<string | undefined> {
    const { keys, seen, acceptedAtMs } = this;
    const { redis } = session;
    const names = [keys.head, keys.loss, keys.lossAccepted, keys.format, keys.converting];
    const [storedHead, loss, accepted, format, converting] = await redis.mget(names);
    if (loss) return loss;
    const head = parseHead(storedHead);
    const behind = head.commits < seen.commits;
    // A journal that is not converted yet cannot be read, and no commit may wait for the archive.
    const mayDiffer = head.cursor !== seen.cursor && !conversionProblem(format, converting);
    if (Number(accepted) > acceptedAtMs) {
      [this.seen, this.acceptedAtMs] = [parseHead(null), Number(accepted)];
    } else if (behind || (mayDiffer && !(await journalHolds(redis, keys, seen.cursor, true)))) {
      const found = behind ? `Redis is at ${describe(head)}` : 'its journal now has other events';
      await this.confirm?.();
      await reportLoss(redis, keys, `it had reached ${describe(seen)}, but ${found}`, acceptedAtMs);
      // A primary that has been replaced is behind as well, and fails here.
      await session.replicated();
      return (await redis.get(keys.loss)) ?? undefined;
    }
    this.checked.set(session, storedHead);
    return undefined;
  }

  /** Remembers the head that `check` last found on this session, once it is durable. */
  async follow(session: Session): Promise<void> {
    const storedHead = this.checked.get(session);
    if (!isLater(parseHead(storedHead), this.seen)) return;
    await session.fenced();
    this.saw(storedHead);
  }
}
