import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { messageOf } from '../../contract/errors.js';
import { keysOf } from '../../contract/names.js';
import type { Connection } from '../../redis/connection.js';
import { RefusedError } from '../../redis/errors.js';
import { pressureProblem } from '../../redis/pressure.js';
import type { Session } from '../../redis/session.js';
import type { Settings } from '../../settings/service.js';
import { remembering } from '../../store/ids.js';
import { stoppedBy } from '../../store/loss.js';
import { checkShop, checkStored, OutrankedError, UnfitError, type Unfitness } from '../core/prepare-shop.js';
import { type Shop, Shops } from '../core/shops.js';
import { SETTINGS } from '../core/tokens.js';

const ANSWER_WITHIN_MS = 2_000;

/** Why a shop is not ready. The cause can name an address or a user of Redis, and the kind cannot. */
export interface Unready {
  kind: Unfitness | 'away' | 'refused' | 'loss' | 'full' | 'replicas' | 'commits' | 'worker' | 'converting';
  cause: string;
}

function kindOf(error: unknown): Unready['kind'] {
  if (error instanceof UnfitError) return error.kind;
  if (error instanceof OutrankedError) return 'persistence';
  return error instanceof RefusedError ? 'refused' : 'away';
}

const ofRedis = (error: unknown): Unready => ({ kind: kindOf(error), cause: messageOf(error) });

/** Why no commit can be made on this session's Redis, if that is so. A loss and a full Redis are the lookout's. */
export async function unfitness(session: Session, shop: string, settings: Settings): Promise<Unready | undefined> {
  try {
    await checkShop(session, shop, settings);
    const { shortfall } = session.replication;
    return shortfall ? { kind: 'replicas', cause: shortfall } : undefined;
  } catch (error) {
    return ofRedis(error);
  }
}

/** The kinds that say nothing of other shops on the same server. */
const OWN_KINDS: Unready['kind'][] = ['format', 'plugins', 'prefix'];

/** What keeps any shop from committing on the server of this one. */
export async function serverProblems({ name, link }: Shop, settings: Settings) {
  const ofServer = (unready: Unready | undefined) =>
    unready && OWN_KINDS.includes(unready.kind) ? undefined : unready;
  try {
    const session = await link.session();
    const [full, unfit] = await Promise.all([pressureProblem(session.redis), unfitness(session, name, settings)]);
    return { full, unfit: ofServer(unfit) };
  } catch (error) {
    return { full: undefined, unfit: ofServer(ofRedis(error)) };
  }
}

/** What a shop's own keys say against it. */
export async function storedProblems(redis: Connection, shop: string, settings: Settings) {
  const [loss, unfit] = await Promise.all([
    redis.get(keysOf(shop).loss),
    checkStored(redis, shop, settings).catch((error: Error) =>
      error instanceof UnfitError ? ofRedis(error) : Promise.reject(error),
    ),
  ]);
  return { loss, unfit: unfit ?? undefined };
}

@Injectable()
export class Readiness {
  /** The worker module, where there is one, sets it. */
  ofWorker: ((shop: Shop, redis: Connection) => Promise<Unready | undefined> | undefined) | undefined;

  constructor(
    @Inject(Shops) private readonly shops: Shops,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  /** Why this process is not ready for work; empty if it is. */
  async problems(): Promise<(Unready & { shop: string })[]> {
    const silence = sleep(ANSWER_WITHIN_MS, ofRedis('Redis is not answering'), { ref: false });
    const ofServer = remembering((standIn: Shop) => serverProblems(standIn, this.settings), Infinity);
    const told = async (shop: Shop, check: Promise<Unready | undefined>) => {
      const problem = await Promise.race([check.catch(ofRedis), silence]);
      // A shop that is being removed looks unfit until the process has heard of that.
      if (problem?.kind === 'format') await Promise.race([this.shops.refresh().catch(() => undefined), silence]);
      return problem && !shop.isRemoved ? [{ shop: shop.name, ...problem }] : [];
    };
    const checks = this.shops.survey(
      (shop) => told(shop, this.problemOf(shop)),
      (shop, standIn) => told(shop, this.problemAsleep(shop, ofServer(standIn))),
    );
    return (await Promise.all(checks)).flat();
  }

  private async problemAsleep(shop: Shop, ofServer: ReturnType<typeof serverProblems>): Promise<Unready | undefined> {
    const own = this.shops.watch.remember(shop, 'readiness', (redis) =>
      Promise.all([storedProblems(redis, shop.name, this.settings), this.ofWorker?.(shop, redis)]),
    );
    const [{ full, unfit }, [stored, ofWorker]] = await Promise.all([ofServer, own]);
    if (stored.loss) return { kind: 'loss', cause: stoppedBy(stored.loss) };
    return full ? { kind: 'full', cause: full } : (unfit ?? stored.unfit ?? ofWorker);
  }

  private async problemOf(shop: Shop): Promise<Unready | undefined> {
    const { name, link, lookout } = shop;
    const session = await link.session();
    const stopped = await lookout.problem(session);
    if (stopped) return { kind: lookout.foundLoss ? 'loss' : 'full', cause: stopped };
    return (await unfitness(session, name, this.settings)) ?? this.ofWorker?.(shop, session.redis);
  }
}
