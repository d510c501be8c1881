import type { Engine } from '../engine/engine.js';
import type { Chore, Chores } from './chores.js';
import { expireDueHolds, EXPIRY_TICK_MS } from './expiry.js';
import type { ShopSettings } from './prepare-shop.js';
import type { Standby } from './standby.js';

interface Upkeep {
  shop: string;
  settings: ShopSettings;
  chores: Chores;
  engine: Engine;
  standby: Standby;
}

/** The work that no command asks for. A worker that is standing by leaves it to the one that leads. */
export function scheduleUpkeep({ chores, engine, standby }: Upkeep): void {
  const repeat = (name: string, everyMs: number, chore: Chore) =>
    chores.repeat(name, everyMs, (redis) => (standby.standingBy ? Promise.resolve() : chore(redis)));

  repeat('expire holds', EXPIRY_TICK_MS, (redis) => expireDueHolds(redis, engine));
}
