/** A state that a read showed. The journal must pass through it. */
export const sighting = {
  sale: ({ saleId, stock, held, sold, revenue }) => `sale ${saleId} ${stock} ${held} ${sold} ${revenue}`,
  order: ({ orderId, state }) => `order ${orderId} ${state}`,
  user: ({ userId, funds }) => `user ${userId} ${funds}`,
  listing: ({ sellerId, itemId, price }) => `listing ${sellerId} ${itemId} ${price}`,
};

/** Everything that one shop's callers sent and were told. */
export class Ledger {
  /** By command id. */
  entries = new Map();
  sightings = new Set();
  /** The JSON of each event that the follower saw, in order. */
  followed = [];

  constructor(violations) {
    this.violations = violations;
  }

  enter(command) {
    const entry = {
      command,
      /** The first result that any caller was given. */
      told: undefined,
      /** Whether a caller was given that result as a new decision, and not as a replay. */
      firstHand: false,
      /** False for as long as every attempt was refused as "not queued". */
      mayRun: false,
      /** Whether `enqueue` acknowledged it. Such a command is never sent again. */
      enqueued: false,
    };
    this.entries.set(command.id, entry);
    return entry;
  }

  /** A result that `result(id)` gave. */
  read(entry, result) {
    if (entry.told) this.violations.expectSame('changed-result', entry.command.id, result, entry.told);
    else entry.told = result;
  }

  /** A result that a send gave. */
  answered(entry, { replayed, ...result }) {
    entry.mayRun = true;
    if (!replayed && entry.firstHand) this.violations.add('decided-twice', entry.command.id, result);
    entry.firstHand ||= !replayed;
    this.read(entry, result);
  }
}
