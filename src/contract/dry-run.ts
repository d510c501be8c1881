import { z } from 'zod';
import { number, text, view } from './declare.js';
import type { ErrorCode } from './errors.js';
import type { ShopEvent } from './events.js';
import type { Result } from './results.js';

/**
 * The name of a dry run's job. Its data is the whole command, whose `type` then differs from the name. Every release
 * takes that for a malformed job, so a worker that does not know dry runs never runs the command.
 */
export const DRY_RUN_JOB = 'dry-run';

/** The most entries of each list in the answer. Its counts and amounts cover everything. */
export const MOST_LISTED = 100;

const tally = view('OrderTally', {
  orders: number,
  units: number.describe('Of a partial refund, only those that it takes out.'),
  carts: number.describe('Those of the orders whose units are of several sales.'),
  bySale: z.array(z.object({ saleId: text, units: number })).describe(`For the first ${MOST_LISTED} sales.`),
}).optional();

const currency = text.optional().describe("An asset. The shop's funds if absent.");

export const effectsView = view('Effects', {
  /**
   * For `waitlisted`, `held`, `served`, `confirmed`, `cancelled`, `expired` and `refunded`: the `orders`, their
   * `units`, those `bySale`, and how many are `carts` of several sales.
   */
  orders: z.object({
    waitlisted: tally,
    held: tally,
    served: tally,
    confirmed: tally,
    cancelled: tally,
    expired: tally,
    refunded: tally,
  }),
  /** For each `currency`: what goes `toWallets`, comes `fromWallets`, is `paidElsewhere`, and is yours to `payBack`. */
  money: z.array(
    z.object({
      currency,
      toWallets: number,
      fromWallets: number,
      paidElsewhere: number.describe('What the orders that are confirmed cost beside what wallets pay.'),
      payBack: number.describe('The part of the refunds that goes to no wallet, and is yours to pay back.'),
    }),
  ),
  /** The first 100 waiting orders that get their units, each with its user and what it costs. */
  served: z
    .array(z.object({ orderId: text, userId: text, units: number, total: number, walletTotal: number, currency }))
    .describe(`The first ${MOST_LISTED} waiting orders that get their units.`),
  /** How many events there would be of each type. */
  eventCounts: z.record(text, number).describe('By type.'),
});

export type Effects = z.output<typeof effectsView>;

type WithoutCursor<Event> = Event extends unknown ? Omit<Event, 'cursor'> : never;
export type DryEvent = WithoutCursor<ShopEvent>;

/** What a command would do if it were sent now. It has no codes. */
export interface DryRun<Verdict = Result> {
  /** Always true. */
  dryRun: true;
  /** The result that the command would get. An `id` that is used gives its replay or conflict. */
  result: Verdict;
  /**
   * Those of the command, its hooks, and the work that it starts: ending a cancelled sale's orders, ranking a draw,
   * serving or closing a waiting list, and withdrawing a frozen user's offers. Timers and overdue work are left out.
   */
  effects: Effects;
  /** The first 100 events behind the effects, without cursors. */
  events: DryEvent[];
  /** False if it stopped early, after about 50,000 orders or 5 s, so that the real effects are larger. */
  complete: boolean;
  /** Whether chance had a part. The real command draws other numbers, and may turn out otherwise. */
  random: boolean;
}

/** What a worker replies. */
export type DryRunReply = DryRun | { code: ErrorCode; message: string };

/** The answer for a command that is not decided at all. */
export const withoutEffects = (result: Result): DryRun => ({
  dryRun: true,
  result,
  effects: { orders: {}, money: [], served: [], eventCounts: {} },
  events: [],
  complete: true,
  random: false,
});
