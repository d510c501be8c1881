import type { Redis } from 'ioredis';
import { z } from 'zod';
import type { Invariant } from '../contract/invariants.js';
import type { Keys } from '../contract/names.js';
import { archiveStateIn, archiveStateRead } from './archive/state.js';
import type { Cache } from './cache.js';
import { numberOf } from './cursors.js';
import type { Draft } from './draft.js';
import { lexRange, pair, sortable } from './ids.js';
import { field } from './packer.js';
import { type Range, rangeOf, type RangeReply, readAtOnce, rowIn, rowsInRange, withArchivedRange } from './read.js';
import { type Table, table } from './table.js';

/*
 * A list only grows at its end, as a user's events do. An index would cost each item an entry, so the latest items are
 * text in a field of their owner's row, which is being written anyway. When that is full, it becomes a page.
 */

/** The character that begins each item. No id holds it, and JSON does not escape it. */
const NEXT = '\x7f';

export interface Item {
  /** It does not fall from one item to the next. */
  number: number;
  /** What the item stands for, unless its number says so. */
  id: string;
}

let latest = { number: -1, text: '' };

/** One event goes into several lists, and `toString` with a radix is slow. */
function textOf(number: number, id: string): string {
  if (number !== latest.number) latest = { number, text: NEXT + number.toString(36) };
  return id ? `${latest.text}:${id}` : latest.text;
}

export const textOfItems = (items: readonly Item[]) => items.map(({ number, id }) => textOf(number, id)).join('');

export function itemsIn(text: string): Item[] {
  const [before, ...parts] = text.split(NEXT);
  return parts.map((part) => {
    const [, digits, id = ''] = /^([0-9a-z]{1,11})(?::(.+))?$/s.exec(part) ?? [];
    if (!digits || before) throw new Error('A stored list is damaged');
    return { number: parseInt(digits, 36), id };
  });
}

/** Whether a row, as it is stored, holds an item of any list. */
export const hasItems = (stored: string) => stored.includes(NEXT);

/** A prune does this for each order, so it neither checks nor writes anew the items that stay. */
export function without(text: string, isGone: (item: Item) => boolean): string {
  let rest = '';
  for (let from = 0, to; from < text.length; from = to) {
    to = text.indexOf(NEXT, from + 1);
    if (to < 0) to = text.length;
    const part = text.slice(from + 1, to);
    const id = part.slice(part.indexOf(':') + 1 || part.length);
    if (!isGone({ number: parseInt(part, 36), id })) rest += text.slice(from, to);
  }
  return rest;
}

export const lastNumberIn = (text: string) => parseInt(text.slice(text.lastIndexOf(NEXT) + 1), 36);

const pageRow = z.object({
  ownerId: field.text,
  /** The number of the last item that it had when it was made, made sortable. */
  last: field.text,
  items: field.text,
  /** The number of the shop's last event then. */
  event: field.count,
});

/** Every list that has been declared. */
export const lists: List[] = [];

export class List<Owner extends object = object> {
  readonly pages;

  /** `pageLength` is in characters. A longer page takes less memory, and makes each write of its owner longer. */
  constructor(
    readonly owners: Table<Owner>,
    readonly field: keyof Owner & string,
    private readonly spec: { noun: string; invariant: Invariant; pageLength: number },
  ) {
    const { noun, invariant } = spec;
    const indexes = { inOrder: { group: 'ownerId' as const } };
    const name = `${owners.name}.${field}`;
    this.pages = table(name, {
      noun,
      invariant,
      row: pageRow,
      key: ['ownerId', 'last'],
      indexes,
      transient: true,
      closedAt: ({ event }) => event,
    });
    lists.push(this as unknown as List);
  }

  tailOf(owner: Owner | undefined): string {
    return owner ? (owner[this.field] as string) : '';
  }

  /** What the owner's field becomes with one more item. */
  with(draft: Draft, owner: Owner, number: number, id = ''): string {
    const [tail, item] = [this.tailOf(owner), textOf(number, id)];
    if (tail.length < this.spec.pageLength) return tail + item;
    const last = lastNumberIn(tail);
    if (last === number) return tail + item;
    this.pages(draft).insert({
      ownerId: this.owners.keyOf(owner),
      last: sortable(last),
      items: tail,
      event: draft.events.lastNumber,
    });
    return item;
  }

  /** The items after a number in the next few pages, and whether those are all. */
  next(draft: Cache, owner: Owner, after: number, pages: number): { items: Item[]; isAll: boolean } {
    const ownerId = this.owners.keyOf(owner);
    const from = after > 0 ? pair(ownerId, sortable(after)) : undefined;
    const keys = this.pages.indexes.inOrder(draft).front(ownerId, pages, from);
    for (const key of keys) this.pages(draft).prefetch(key);
    const isAll = keys.length < pages;
    const text = keys.map((key) => this.pages(draft).require(key).items).join('') + (isAll ? this.tailOf(owner) : '');
    return { items: itemsIn(text).filter(({ number }) => number > after), isAll };
  }

  /** About `count` of the items beyond a number, or more, and whether those are all. */
  async read(redis: Redis, keys: Keys, ownerId: string, from: number, count: number, backwards: boolean) {
    const { inOrder } = this.pages.indexes;
    const [first, end] = lexRange(ownerId);
    const bound = pair(ownerId, sortable(from));
    const most = Math.min(count, 512) + 1;
    const range = (bounds: [string, string], some: number, reverse: boolean): Range => ({
      bounds,
      count: some,
      backwards: reverse,
      bytes: count * 64,
    });
    // The first of the later pages may reach back past the bound.
    const ranges = [
      range([`[${bound}`, end], backwards ? 1 : most, false),
      range([first, `(${bound}`], backwards ? most : 0, true),
    ];
    const [owner, stored, ...inRedis] = await readAtOnce<[string | null, string | null, RangeReply, RangeReply]>(
      redis,
      ['HGET', this.owners.key(keys), ownerId],
      archiveStateRead(keys),
      ...ranges.map((it) => rangeOf(keys, inOrder, it)),
    );
    const itemsOf = ([later, earlier]: RangeReply[], closedAfter = -1) => {
      const [entries, values] = backwards ? earlier! : later!;
      const isAll = entries.length < most && values.length === entries.length;
      const pages = [...rowsInRange(inOrder, earlier!).reverse(), ...rowsInRange(inOrder, later!)];
      const tail = isAll || backwards ? this.tailOf(rowIn(this.owners, ownerId, owner)) : '';
      const items = itemsIn(pages.map((page) => (page.event > closedAfter ? page.items : '')).join('') + tail);
      const beyond = items.filter(({ number }) => (backwards ? number < from : number > from));
      return { items: backwards ? beyond.reverse() : beyond, isAll, reachesBound: beyond.length < items.length };
    };
    const state = archiveStateIn(stored);
    if (!state) return itemsOf(inRedis);
    // Pages leave Redis in the order of their events, so it has the recent ones without a gap.
    const recent = itemsOf(inRedis, numberOf(state.eventsTo));
    const isEnough = !backwards ? recent.reachesBound : recent.items.length > count;
    if (isEnough) return { items: recent.items, isAll: !backwards && recent.isAll };
    return itemsOf(
      await Promise.all(ranges.map((it, i) => withArchivedRange(redis, keys, state, inOrder, it, inRedis[i]!))),
    );
  }
}
