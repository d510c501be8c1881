import { createRequire } from 'node:module';
import type * as BullMQ from 'bullmq';

/**
 * To `import` it, Node would first read all its files for the names that they export, which doubles the time to load.
 */
export const bullmq = createRequire(import.meta.url)('bullmq') as typeof BullMQ;
