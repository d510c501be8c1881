// A shop of its own that runs the example auction, and the checks of its journal. They share no code with the plug-in.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { keysOf } from '../../dist/contract/names.js';

export const AUCTION_SHOP = 'auctions';
export const PLUGINS = ['../../examples/plugins/auction', 'witness.js'].map((path) =>
  fileURLToPath(new URL(path, import.meta.url)),
);

const USERS = Array.from({ length: 12 }, (_, i) => `bidder-${i}`);
/** Few enough that some bids cannot be paid. */
const FUNDS = 2_000;
const PAUSE_MS = 150;
const RETRY_MS = 300;
const MOST_WAITING = 20;
const WORTH_A_RETRY = ['unavailable', 'overloaded', 'outcome_unknown', 'unknown_shop'];
/** Once every caller has its answer, a timer that is still set after this long is never going to fire. */
const LAST_TIMER_MS = 30_000;

const tableKey = (name) => `${keysOf(AUCTION_SHOP).prefix}table:${name}`;

export class Auctions {
  shop = AUCTION_SHOP;
  /** By id: each command that has been answered, with its result. */
  told = new Map();
  opened = 0;
  #waiting = 0;
  #sending = true;
  #open = true;
  #answeredAt;

  constructor({ client, http, plain, random, violations }) {
    Object.assign(this, { client, random, violations, waysIn: [client, client, client, http, plain] });
  }

  async start() {
    await this.#deliver(USERS.map((userId) => ({ type: 'create-user', id: userId, userId, funds: FUNDS })));
    void this.#keepBidding();
  }

  stopSending() {
    this.#sending = false;
  }

  stop() {
    this.#sending = this.#open = false;
  }

  async hasRested(redis) {
    if (this.#waiting > 0) return false;
    this.#answeredAt ??= Date.now();
    return (await redis.hlen(tableKey('timers'))) === 0 || Date.now() > this.#answeredAt + LAST_TIMER_MS;
  }

  async #keepBidding() {
    for (; this.#sending; await sleep(PAUSE_MS)) if (this.#waiting < MOST_WAITING) void this.#deliver(this.#next());
  }

  /** A new auction, and bids on recent ones, so that many come just before or after the end. */
  #next() {
    const { between, chance, pick } = this.random;
    const n = this.opened++;
    const [auctionId, itemId, sellerId] = [`lot-${n}`, `item-${n}`, pick(USERS)];
    const times = { durationMs: between(100, 2_000), extendMs: pick([0, 300, 1_000]) };
    const later = Array.from({ length: between(0, 20) }, (_, i) => {
      const age = between(0, Math.min(n, 12));
      const lot = { id: `later-${n}-${i}`, auctionId: `lot-${n - age}` };
      if (chance(0.1)) return { type: 'auction.close', ...lot };
      return { type: 'auction.bid', ...lot, userId: pick(USERS), amount: 50 * age + between(1, 100) };
    });
    return [
      { type: 'grant-item', id: itemId, userId: sellerId, itemId },
      { type: 'auction.open', id: auctionId, auctionId, sellerId, itemId, ...times },
      ...later,
    ];
  }

  /** Sends them until they have results. */
  async #deliver(commands) {
    this.#waiting++;
    for (; this.#open; await sleep(RETRY_MS)) {
      try {
        const results = await this.random.pick(this.waysIn).sendBatch(commands);
        results.forEach((result, i) => {
          this.told.set(commands[i].id, { command: commands[i], result });
          // Only a command that failed, or was not recorded, has a message.
          if (result.message) this.violations.add('unexpected-error', commands[i].id, result);
        });
        break;
      } catch (error) {
        if (!WORTH_A_RETRY.includes(error.code)) this.violations.add('unexpected-error', error.message);
      }
    }
    this.#waiting--;
  }

  /** Gives counts for the report. */
  async verify(redis) {
    const { client, told, violations } = this;
    const events = [];
    for (let page = { cursor: '0' }; page.items?.length !== 0; events.push(...page.items)) {
      page = await client.events({ cursor: page.cursor, limit: 1_000 });
    }
    const { lots, funds } = checkJournal(events, told, violations);

    violations.expectSame('wrong-timer', 'timers that are left', await redis.hkeys(tableKey('timers')), []);
    const inVain = (await redis.hkeys(tableKey('rejections'))).filter((id) => id.includes('.timer-'));
    violations.expectSame('wrong-timer', 'timers that fired and were rejected', inVain, []);
    for (const userId of USERS) {
      const won = lots.filter((lot) => (lot.highest?.userId ?? lot.sellerId) === userId).map((lot) => lot.itemId);
      const user = await client.user(userId);
      const owned = user.items.filter((itemId) => lots.some((lot) => lot.itemId === itemId));
      violations.expectSame('wrong-escrow', userId, [user.funds, owned.sort()], [funds[userId], won.sort()]);
    }
    return {
      auctions: lots.length,
      auctionsExtended: lots.filter((lot) => lot.extended).length,
      bids: events.filter(({ type }) => type === 'auction.bid').length,
    };
  }
}

/** Plays the auctions again from the commands that callers sent, in the journal's order and at its times. */
function checkJournal(events, told, violations) {
  const lots = new Map();
  const funds = Object.fromEntries(USERS.map((userId) => [userId, FUNDS]));
  const journalled = [];
  let moves = [];
  /** Each event of an auction comes after the moves of funds and items that its command made. */
  function expectMoves(event, expected) {
    violations.expectSame('wrong-escrow', event.commandId, moves, expected);
    for (const [type, userId, amount] of expected) {
      if (type.startsWith('funds.')) funds[userId] += type === 'funds.deposited' ? amount : -amount;
    }
    moves = [];
  }

  for (const event of events) {
    const { type, commandId, auctionId } = event;
    const [atMs, command, lot] = [Date.parse(event.at), told.get(commandId)?.command, lots.get(auctionId)];
    if (type === 'user.created' || command?.type === 'grant-item') {
      journalled.push(commandId);
    } else if (auctionId === undefined) {
      moves.push([type, event.userId, event.amount ?? event.itemId]);
    } else if (type === 'auction.opened' && command && !lot) {
      journalled.push(commandId);
      lots.set(auctionId, { ...command, endsAt: atMs + command.durationMs, closings: 0, rings: 0 });
      expectMoves(event, [['item.revoked', command.sellerId, command.itemId]]);
    } else if (type === 'auction.bid' && command && lot) {
      journalled.push(commandId);
      const { userId, amount } = command;
      const isFair = atMs < lot.endsAt && amount > (lot.highest?.amount ?? 0) && userId !== lot.sellerId;
      if (!isFair) violations.add('wrong-auction', commandId, { event, lot });
      const paidBack = lot.highest ? [['funds.deposited', lot.highest.userId, lot.highest.amount]] : [];
      expectMoves(event, [...paidBack, ['funds.withdrawn', userId, amount]]);
      lot.highest = { userId, amount };
      if (atMs + lot.extendMs > lot.endsAt) Object.assign(lot, { endsAt: atMs + lot.extendMs, extended: true });
    } else if (lot && (type === 'auction.closed' || type === 'witness.rang')) {
      // A timer that is due goes before a caller's `close`, so none of those is ever accepted.
      if (atMs < lot.endsAt || command) violations.add('wrong-timer', commandId, { event, lot });
      lot[type === 'witness.rang' ? 'rings' : 'closings']++;
      if (type === 'witness.rang') continue;
      const { highest, sellerId, itemId } = lot;
      violations.expectSame(
        'wrong-auction',
        auctionId,
        [event.buyerId, event.price],
        [highest?.userId, highest?.amount],
      );
      const paid = highest ? [['funds.deposited', sellerId, highest.amount]] : [];
      expectMoves(event, [['item.granted', highest?.userId ?? sellerId, itemId], ...paid]);
    } else {
      violations.add('wrong-event', commandId, event);
    }
  }

  violations.expectSame('wrong-escrow', 'moves that belong to no auction', moves, []);
  const inWallets = Object.values(funds).reduce((sum, amount) => sum + amount);
  violations.expectSame('wrong-escrow', 'all funds', inWallets, USERS.length * FUNDS);
  for (const [auctionId, { closings, rings }] of lots) {
    violations.expectSame('wrong-timer', auctionId, { closings, rings }, { closings: 1, rings: 1 });
  }
  const once = new Set(journalled);
  if (once.size < journalled.length) violations.add('decided-twice', 'a command has two effects');
  for (const [id, { result }] of told) {
    if ((result.status === 'accepted') !== once.has(id)) violations.add('changed-result', id, result);
  }
  return { lots: [...lots.values()], funds };
}
