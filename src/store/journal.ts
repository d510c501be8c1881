import { z } from 'zod';
import { cursorOf, newTag, numberOf, START } from './cursors.js';
import { sortable } from './ids.js';
import { field } from './packer.js';
import { type RowOf, table } from './table.js';
import type { Workspace } from './workspace.js';
import { writer } from './writer.js';

/* Events are numbered from 1 without gaps. A page holds some events of one commit, each as a line of JSON. */

export const EVENTS_PER_PAGE = 64;
const BYTES_PER_PAGE = 32 * 1024;

export const journal = table('journal', {
  noun: 'The journal up to event',
  invariant: 'journal',
  row: z.object({
    /** The number of its last event, made sortable. */
    last: field.text,
    /** That of its commit. Events that format 1 stored have none. */
    tag: field.text.optional(),
    atMs: field.time,
    lines: field.texts,
  }),
  key: ['last'],
  indexes: { inOrder: { group: () => '' } },
  large: true,
  transient: true,
  closedAt: ({ last }) => Number(last),
  // JSON would escape each line once more.
  codec: {
    write: ({ tag = '', atMs, lines }) => writer.raw([`${tag}:${atMs}`, ...lines].join('\n')),
    decode(last, stored) {
      const [first = '', ...lines] = stored.split('\n');
      const [, tag, atMs] = /^(\d{1,9})?:(\d{1,15})$/.exec(first) ?? [];
      if (!atMs || !/^\d{16}$/.test(last) || lines.length === 0) throw new Error('Not a page of events');
      return { last, tag, atMs: Number(atMs), lines };
    },
  },
});

export type JournalPage = RowOf<typeof journal>;

export const firstNumberIn = ({ last, lines }: JournalPage) => Number(last) - lines.length + 1;
export const lastCursorIn = ({ last, tag }: JournalPage) => cursorOf(Number(last), tag);

/** Cuts the lines of one commit into pages. `before` is the number of the event before the first. */
export function pagesOf(before: number, tag: string | undefined, atMs: number, lines: readonly string[]) {
  const pages: JournalPage[] = [];
  for (let from = 0, to = 0; from < lines.length; from = to) {
    for (let bytes = 0; to < lines.length && to - from < EVENTS_PER_PAGE && bytes < BYTES_PER_PAGE;) {
      bytes += lines[to++]!.length;
    }
    pages.push({ last: sortable(before + to), tag, atMs, lines: lines.slice(from, to) });
  }
  return pages;
}

/** The events that one commit will add. */
export class NewEvents {
  private readonly lines: string[] = [];
  private readonly tag = newTag();
  private readonly before: number;

  constructor(
    private readonly workspace: Workspace,
    private readonly storedTo = START,
  ) {
    this.before = numberOf(storedTo);
  }

  /** The cursor of the shop's last event once they are committed. */
  get cursor(): string {
    return this.lines.length === 0 ? this.storedTo : cursorOf(this.lastNumber, this.tag);
  }

  get lastNumber(): number {
    return this.before + this.lines.length;
  }

  add(line: string): void {
    this.lines.push(line);
    this.workspace.work += line.length;
    this.workspace.log(this, undefined, undefined);
  }

  undo(): void {
    this.lines.pop();
  }

  pages(atMs: number): JournalPage[] {
    return pagesOf(this.before, this.tag, atMs, this.lines);
  }
}
