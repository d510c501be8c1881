import { z } from 'zod';
import { bounded, text } from './declare.js';
import { limits } from './limits.js';

/* What the API shows of handlers and webhooks. */

export const PARKING_KINDS = ['handler', 'webhook'] as const;
export type ParkingKind = (typeof PARKING_KINDS)[number];

const eventProblem = "must be an event's cursor or number";

/** The number of an event, from that or from its cursor. */
export const eventNumber = z
  .union([text, z.int().transform(String)], eventProblem)
  .refine((given) => /^[1-9]\d{0,14}(\.\d+)?$/.test(given), eventProblem)
  .transform((given) => parseInt(given));

export const followersQuery = z.strictObject({
  cursor: text.optional(),
  limit: bounded(1, limits.pageItems).default(100),
});
export const parkedQuery = followersQuery.extend({ cursor: eventNumber.optional() });
export const releaseBody = z.strictObject({ event: eventNumber.optional().describe('Only this one. Default: all.') });

const error = z.object({ message: text, at: text });

export const followerView = z.object({
  kind: z.enum(PARKING_KINDS),
  name: text,
  target: text.describe("A handler's queue, or a webhook's scheme and host."),
  state: z.enum(['running', 'failing', 'stopped', 'unattended', 'held']),
  attended: z.boolean().describe('Whether a worker of the service holds its lease.'),
  cursor: text.describe('Every event up to here is done or parked.'),
  lag: z.int().describe('How many events come after the cursor.'),
  lagMs: z.int().describe('The age of the first of them.'),
  lastError: z.object({ message: text, since: text }).optional(),
  parked: z.int(),
  lastParked: error.extend({ cursor: text }).optional().describe('The newest event that was given up on.'),
});

export const parkedView = z.object({
  cursor: text,
  type: text,
  lanes: z.array(text).describe('What it is kept in order by, such as `order cart-9`.'),
  error: error.optional().describe('Absent if it only waits behind another, or is being retried.'),
});
