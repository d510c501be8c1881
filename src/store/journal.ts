import type { EventFacts, OrderEventType, ShopEvent, WalletChange } from '../contract/events.js';
import { isoTime, type Metadata } from '../contract/values.js';
import type { Order } from '../rules/state.js';
import { viewOrder } from '../rules/views.js';
import { letters } from './codecs.js';
import { unpackOrder } from './packed-order.js';
import type { Part, Workspace, Write } from './workspace.js';

/*
 * Events are numbered from 1 without gaps, and the number is the cursor. A stream entry holds several, one
 * to a line, and its id is the number of its last. A line's parts are separated by vertical tabs:
 *   type, command id, metadata, facts as JSON
 *   type, command id, metadata, order id, wallet change, wallet balance, packed order
 * An event that belongs to the order's own command leaves the command id and metadata empty.
 */

const EVENTS_PER_ENTRY = 128;
const BYTES_PER_ENTRY = 64 * 1024;

const types = letters<keyof EventFacts | OrderEventType>({
  'user.created': 'u',
  'funds.deposited': 'd',
  'funds.withdrawn': 'w',
  'item.granted': 'g',
  'item.revoked': 'v',
  'item.listed': 'l',
  'listing.cancelled': 'L',
  'item.purchased': 'p',
  'campaign.created': 'm',
  'sale.created': 's',
  'sale.updated': 'S',
  'stock.adjusted': 'a',
  'codes.added': 'k',
  'order.held': 'h',
  'order.extended': 'H',
  'order.confirmed': 'c',
  'order.cancelled': 'x',
  'order.expired': 'e',
  'order.refunded': 'r',
});

export interface Cause {
  id: string;
  metadata?: Metadata | undefined;
}

const packCause = ({ id, metadata }: Cause) => `${id}\v${metadata ? JSON.stringify(metadata) : ''}`;

/** The events that a draft will append. */
export class Journal implements Part {
  private lines: string[] = [];
  private lastStored = 0;
  private nowMs = 0;

  constructor(
    private readonly workspace: Workspace,
    private readonly key: string,
  ) {
    workspace.parts.push(this);
  }

  /** The number of the shop's last event once this draft is committed. */
  get last(): number {
    return this.lastStored + this.lines.length;
  }

  open(lastStored: number, nowMs: number): void {
    this.lastStored = lastStored;
    this.nowMs = nowMs;
  }

  add(type: keyof EventFacts, cause: Cause, facts: object): void {
    this.push(`${types.of[type]}\v${packCause(cause)}\v${JSON.stringify(facts)}`);
  }

  addOrder(type: OrderEventType, cause: Cause | undefined, orderId: string, packed: string, wallet?: WalletChange) {
    const moved = wallet ? `${wallet.change}\v${wallet.balance}` : '\v';
    this.push(`${types.of[type]}\v${cause ? packCause(cause) : '\v'}\v${orderId}\v${moved}\v${packed}`);
  }

  reset(): void {
    this.lines = [];
  }

  collect(writes: Write[]): void {
    let from = 0;
    let bytes = 0;
    this.lines.forEach((line, i) => {
      const to = i + 1;
      bytes += line.length;
      if (to < this.lines.length && to - from < EVENTS_PER_ENTRY && bytes < BYTES_PER_ENTRY) return;
      const events = this.lines.slice(from, to).join('\n');
      const args = [`${this.lastStored + to}-0`, 'at', String(this.nowMs), 'events', events];
      writes.push({ command: 'XADD', keys: [this.key], args });
      from = to;
      bytes = 0;
    });
  }

  private push(line: string): void {
    this.lines.push(line);
    this.workspace.changes++;
    this.workspace.bytesWritten += line.length;
  }
}

export interface JournalEntry {
  /** The number of the entry's first event. */
  first: number;
  atMs: number;
  lines: string[];
}

export function parseEntry([id, [, at, , events = '']]: [id: string, fields: string[]]): JournalEntry {
  const lines = events.split('\n');
  return { first: parseInt(id) - lines.length + 1, atMs: Number(at), lines };
}

/** The order as an event left it, if the event is about one. */
export function orderOfLine(line: string): Order | undefined {
  const [, , , orderId = '', , , packed] = line.split('\v');
  return packed === undefined ? undefined : unpackOrder(orderId, packed);
}

export function eventOf({ first, atMs, lines }: JournalEntry, index: number): ShopEvent {
  const line = lines[index]!;
  const [letter, commandId, packedMetadata, facts = '', change, balance] = line.split('\v');
  const order = orderOfLine(line);
  const metadata = packedMetadata ? (JSON.parse(packedMetadata) as Metadata) : commandId ? undefined : order?.metadata;
  return {
    cursor: String(first + index),
    type: types.nameOf(letter),
    at: isoTime(atMs),
    commandId: commandId || order?.orderId,
    ...(order ? { order: viewOrder(order) } : (JSON.parse(facts) as object)),
    ...(order && change && { wallets: [{ userId: order.userId, change: Number(change), balance: Number(balance) }] }),
    ...(metadata && { metadata }),
  } as ShopEvent;
}
