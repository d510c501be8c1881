import { setTimeout as sleep } from 'node:timers/promises';
import { type BeforeApplicationShutdown, Inject, Injectable, Module, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import { Activity } from '../../queue/activity.js';
import type { Settings } from '../../settings/service.js';
import { Shops } from '../core/shops.js';
import { LOG, SETTINGS } from '../core/tokens.js';
import { type Mirror, ShopFollowers } from './shop-followers.js';

/** What is not saved by then is sent again by the next process. */
const DRAIN_MS = 2_000;

const MIRROR = Symbol('mirror');

@Injectable()
class Delivery implements OnModuleDestroy, BeforeApplicationShutdown {
  private readonly dismiss: () => Promise<unknown>;
  private drained: Promise<unknown> | undefined;

  constructor(
    @Inject(SETTINGS) { redis }: Settings,
    @Inject(Shops) shops: Shops,
    @Inject(Activity) activity: Activity,
    @Inject(LOG) log: Logger,
    @Inject(MIRROR) mirror: Mirror | null,
  ) {
    const awake = new Map<string, ShopFollowers>();
    activity.on('commit', (shop) => awake.get(shop)?.wake());
    this.dismiss = shops.employ(({ name, link, lookout: { lossWatch } }, alarms) => {
      const followers = new ShopFollowers(
        redis,
        link,
        mirror ?? undefined,
        log.child({ shop: name }),
        lossWatch,
        alarms,
      );
      awake.set(name, followers);
      followers.start();
      return {
        settle: () => followers.settle(),
        end() {
          awake.delete(name);
          return Promise.race([followers.close(), sleep(DRAIN_MS, undefined, { ref: false })]);
        },
      };
    });
  }

  /** It drains beside the requests and the jobs, not after them. */
  onModuleDestroy(): void {
    this.drained = this.dismiss();
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.drained;
  }
}

const mirrorOf = async ({ postgresUrl }: Settings) =>
  postgresUrl ? (await import('./mirror/mirror.js')).mirrorInto(postgresUrl) : null;

@Module({ providers: [Delivery, { provide: MIRROR, inject: [SETTINGS], useFactory: mirrorOf }] })
export class DeliveryModule {}
