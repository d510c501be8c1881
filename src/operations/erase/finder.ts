import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import type { OrderView } from '../../contract/subjects/orders.js';
import { redisNowMs } from '../../redis/clock.js';
import { leadTo, prunableIdsIn } from '../../rules/erasure/commands.js';
import type { Erasure } from '../../rules/erasure/erasure.js';
import { numberOf, START } from '../../store/cursors.js';
import { earliestCursor } from '../../store/followers.js';
import { lastEventOf } from '../../store/head.js';
import { firstNumberIn } from '../../store/journal.js';
import type { TableLayout } from '../../store/layout.js';
import { prunedIds } from '../../store/id-sets.js';
import { readRows } from '../../store/read.js';
import { readJournal } from '../../store/read-journal.js';
import { type Table, tables } from '../../store/table.js';
import { journalPages, partsOf, runsOf, tablePages } from '../../store/walk.js';
import { fees, isListed, items } from '../../tables/items.js';
import { offers } from '../../tables/offers.js';
import { viewOrder } from '../../tables/order-views.js';
import { type Order, orders, prunedOrders } from '../../tables/orders.js';
import { results } from '../../tables/results.js';
import { mentions } from '../../tables/users.js';
import { historiesOf, readCommands } from './events.js';

/** An order loses its metadata entry by entry. Any other row that is personal is simply emptied. */
export const ORDER_TABLES: Table<Order>[] = [orders, prunedOrders];

/** Tells an erasure what a shop has about its users. */
export class Finder {
  /** The number of the last event that it has looked for. */
  lastEvent = 0;
  /** The events of the commands about the users, and those among them that show an order of theirs with metadata. */
  readonly events = { about: new Set<number>(), showing: new Set<number>() };
  readonly mentions: string[] = [];
  /** A result from before this has lost its events to a prune. */
  private prunedBeforeMs = 0;

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    private readonly erasure: Erasure,
    private readonly onPage: (read: number) => void,
  ) {}

  /** Reads on to the present end of the users' histories. */
  async readHistories(): Promise<void> {
    const { redis, keys, erasure } = this;
    const last = lastEventOf(await redis.get(keys.head));
    if (last === this.lastEvent) return;
    for (const numbers of partsOf(await historiesOf(redis, keys, erasure.users, this.lastEvent))) {
      const events = await readCommands(redis, keys, numbers);
      for (const ofCommand of runsOf(events, (one, other) => one.commandId === other.commandId)) erasure.see(ofCommand);
      for (const event of events) {
        this.events.about.add(numberOf(event.cursor));
        const { order, remainder } = event as { order?: OrderView; remainder?: OrderView };
        const isShown = [order, remainder].some((it) => it?.metadata && erasure.names(it));
        if (isShown) this.events.showing.add(numberOf(event.cursor));
      }
      this.onPage(events.length);
    }
    this.lastEvent = last;
  }

  /** Orders and offers can outlive their events. This comes after the histories, which a prune may be taking. */
  async readTables(): Promise<void> {
    const { redis, keys, erasure } = this;
    // Unless events were pruned, the histories name all that is archived, which can be years of orders.
    const where = { onlyRedis: (await earliestCursor(redis, keys)) === START };
    for (const table of ORDER_TABLES) {
      await this.scan(table, (order) => this.isTheirs(table, order) && erasure.claim(viewOrder(order)), where);
    }
    await this.scan(offers, ({ offerId, userId }) => erasure.users.has(userId) && erasure.claim({ offerId }), where);
    await this.scan(mentions, (mention, key) => {
      if (!erasure.users.has(mention.userId)) return;
      erasure.recall(mention);
      this.mentions.push(key);
    });
    const { pages, prunedTo } = await readJournal(redis, keys, await earliestCursor(redis, keys), 1);
    const firstKept = pages.find(({ last }) => Number(last) > numberOf(prunedTo));
    if (prunedTo !== START) this.prunedBeforeMs = firstKept?.atMs ?? (await redisNowMs(redis));
  }

  /** The keys of the users' rows, in each other table that declares personal fields. */
  async *readPersonal(): AsyncGenerator<[Table, string[]]> {
    for (const table of tables) {
      if (!table.personal || ORDER_TABLES.some(({ slot }) => slot === table.slot)) continue;
      const found = table.personal.usersOf ? [] : [...this.erasure.users];
      if (table.personal.usersOf) await this.scan(table, (row, key) => this.isTheirs(table, row) && found.push(key));
      yield [table, found];
    }
  }

  /** The events of others that may show an order or sale which loses something. */
  async readCopies(): Promise<number[]> {
    const { redis, keys, erasure } = this;
    const numbers = await historiesOf(redis, keys, new Set(erasure.ordersOfOthers().values()));
    // A sale has no history.
    const after = Math.min(...[...erasure.losses.saleId.values()].map(({ from }) => Math.max(from - 1, 0)));
    for await (const pages of journalPages(redis, keys, lastEventOf(await redis.get(keys.head)), after)) {
      for (const page of pages) {
        page.lines.forEach((line, i) => line.includes('"sale":') && numbers.push(firstNumberIn(page) + i));
        this.onPage(page.lines.length);
      }
    }
    return numbers;
  }

  /** Once a command's events, order or offer are pruned, nothing says whom it was about. It counts as the users'. */
  async presumePruned(commands: Record<string, unknown>[]): Promise<void> {
    const { redis, keys, prunedBeforeMs } = this;
    const named = prunedBeforeMs > 0 ? commands.map(prunableIdsIn).filter((ids) => ids.length > 0) : [];
    if (named.length === 0) return;
    const commandIds = named.map(([id]) => id!);
    const recorded = await readRows(redis, keys, results, commandIds);
    const pruned = await prunedIds.find(redis, keys, named.flat());
    for (const ids of named) {
      const result = recorded.get(ids[0]!);
      const hasOutlived = result && result.atMs < prunedBeforeMs;
      if (hasOutlived || ids.some((id) => pruned.has(id))) this.erasure.presumed.add(ids[0]!);
    }
  }

  /** How a command that does not name the users could reach them now. */
  async readLeads(): Promise<string[]> {
    const leads: string[] = [];
    const note = ({ userId }: { userId: string }, lead: string) => this.erasure.users.has(userId) && leads.push(lead);
    await this.scan(fees, (fee) => note(fee, leadTo.collector));
    await this.scan(offers, (offer) => offer.state === 'open' && note(offer, leadTo.offer(offer.assetId, offer.side)), {
      onlyRedis: true,
    });
    await this.scan(items, (item) => {
      if (!isListed(item)) return;
      note(item, leadTo.listing(item.itemId));
      if (item.kind !== undefined) note(item, leadTo.kind(item.kind));
    });
    return leads;
  }

  private isTheirs<Row extends object>(table: Table<Row>, row: Row): boolean {
    return table.personal!.usersOf!(row).some((userId) => this.erasure.users.has(userId));
  }

  private async scan<Row extends object>(
    table: TableLayout<Row>,
    see: (row: Row, key: string) => unknown,
    where?: { onlyRedis: boolean },
  ) {
    for await (const page of tablePages(this.redis, this.keys, table, where)) {
      for (const [key, stored] of page) see(table.decode(key, stored), key);
      this.onPage(page.length);
    }
  }
}
