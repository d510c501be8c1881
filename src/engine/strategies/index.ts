import type { StrategyName } from '../../contract/names.js';
import { lock } from './lock.js';
import { script } from './script.js';
import type { Strategy } from './strategy.js';
import { watch } from './watch.js';

export const strategies: Record<StrategyName, Strategy> = { script, watch, lock };
