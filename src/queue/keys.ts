import { queueName } from '../contract/names.js';
import type { Connection } from '../redis/connection.js';

/** The name of one of a queue's keys, or of a job's. */
export function queueKey({ queuePrefix }: Pick<Connection, 'queuePrefix'>, shop: string, name: string): string {
  return `${queuePrefix}:${queueName(shop)}:${name}`;
}
