import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { luaBeside } from '../../redis/lua.js';
import { evalInBulk } from '../../store/bulk.js';
import { type ArchiveState, archiveState, cellKey, STATE } from '../../store/archive/state.js';
import { START } from '../../store/cursors.js';
import type { Heard } from '../../store/draft.js';
import { parseHead } from '../../store/head.js';
import { archivedIds } from '../../store/id-sets.js';
import { firstOf } from '../../store/ids.js';
import type { Stored } from '../../store/layout.js';
import { rowIn } from '../../store/read.js';
import { indexes, tables } from '../../store/table.js';
import { archivedPages, scanPages, type ScanReply } from '../../store/walk.js';
import { wrongType } from '../../store/workspace.js';
import { Findings, quote } from './findings.js';
import type { Partition, Spill } from './spill.js';

const READ_KEYS = luaBeside(import.meta.url, 'read-keys');
const SCANS = { hash: 'hscan', set: 'sscan', zset: 'zscan' } as const;
/** How long after a commit is seen in Redis its engine may take to tell of it. */
const PATIENCE_MS = 3_000;

export const isPerId = ({ keyName }: Stored) => keyName.endsWith(':');
export const storedKeys = (): Stored[] => [...tables, ...indexes, ...tables.flatMap((table) => table.publicKeys)];

/** Where the spill keeps the archive's part of a table or an index. */
export const archivedShelf = ({ keyName }: Stored) => `archived ${keyName}`;

/** A commit changed the shop without being heard, so what was scanned belongs to no one moment. */
export class Unheard extends Error {
  override message = 'The audit keeps missing commits: look for a worker that is failing, and run it again';
}

/**
 * Every table, index and public key of a shop as it stood at one commit, however busy it is. A scan is sure to meet
 * each cell that stays as it is, and any other cell is as the last commit that was heard meanwhile left it.
 * A cell is a field of a hash or a member of a set, after the key's id and a tab if there is a key for each id.
 */
export class Snapshot {
  /** The shop's head, and the cursor of the last event that was pruned. */
  cursor = START;
  prunedTo = START;
  /** The keys for one id that hold the wrong type of value, as far as a report can list them, and their count. */
  readonly findings = new Findings();
  cells = 0;
  private readonly stored = new Map(storedKeys().map((it) => [it.keyName, it]));
  /** The numbers of the last commit before the scans, and of the last before their end. */
  private from = 0;
  private to = Infinity;
  /** Every commit after `from` was heard, up to this head. Engines may tell of theirs out of order. */
  private heardTo: string | undefined;
  private readonly nextHeads = new Map<string, string>();
  private failure: Error | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    readonly spill: Spill,
    private readonly onPage: (cells: number) => void,
  ) {}

  /** `listener` has subscribed to the shop's commits. */
  async take(listener: Redis): Promise<void> {
    const { redis, keys } = this;
    const hear = (_channel: string, message: string) => {
      try {
        if (message) this.hear(JSON.parse(message) as Heard);
      } catch (error) {
        this.failure ??= error as Error;
      }
    };
    listener.on('smessage', hear);
    try {
      this.heardTo = (await redis.get(keys.head)) ?? '';
      this.from = parseHead(this.heardTo).commits;
      const scans = [...this.stored.values()].filter((it) => !isPerId(it)).map((it) => this.scan(it));
      await Promise.all([...scans, this.scanKeysById()].map((scan) => scan.catch((e: Error) => (this.failure ??= e))));
      this.check();
      const [head, prunedTo] = await redis.mget(keys.head, keys.prunedTo);
      ({ cursor: this.cursor, commits: this.to } = parseHead(head));
      this.prunedTo = prunedTo ?? START;
      for (let waited = 0, heard = this.heardCount(); heard < this.to; waited += 5) {
        if (waited > PATIENCE_MS || listener.status !== 'ready') throw new Unheard();
        await sleep(5);
        if (heard !== (heard = this.heardCount())) waited = 0;
        this.check();
      }
    } finally {
      listener.off('smessage', hear);
    }
  }

  /** Adds the archive as it was at the same commit. Later moves only add versions, which that position does not see. */
  async takeArchive(): Promise<void> {
    const { redis, keys, spill } = this;
    let state: ArchiveState | undefined;
    for (const partition of spill.partitions([archiveState.keyName])) {
      state ??= rowIn(archiveState, STATE, this.cellsIn(partition, archiveState).get(STATE));
    }
    for (const table of state ? tables.filter(({ isArchived }) => isArchived) : []) {
      for (const stored of [table, ...Object.values<Stored>(table.indexes)]) {
        for await (const page of archivedPages(redis, state!, stored)) {
          for (const [key, value] of page) spill.add(archivedShelf(stored), key, stored === table ? value : '0');
          this.onPage((this.cells += page.length));
          if (stored === table && table.closedAt) continue;
          const ids = [...new Set(page.map(([key]) => (stored === table ? key : cellKey(stored, firstOf(key)))))];
          if ((await archivedIds.find(redis, keys, ids)).size === ids.length) continue;
          this.findings.add('storage', `Redis does not know of all that the archive has of ${quote(stored.keyName)}`);
        }
      }
    }
  }

  /** The archive's cells of a key that are in one partition. */
  archivedIn(partition: Partition, stored: Stored): Map<string, string> {
    const cells = new Map<string, string>();
    partition(archivedShelf(stored), (key, value) => cells.set(key, value!));
    return cells;
  }

  /** The cells of a key that are in one partition, with their values or scores. */
  cellsIn(partition: Partition, { keyName }: Stored): Map<string, string> {
    const cells = new Map<string, string>();
    const writtenBy = new Map<string, number>();
    partition(keyName, (key, value, commit) => {
      if (commit === 0) {
        if (!writtenBy.has(key)) cells.set(key, value!);
      } else if (commit > this.from && commit <= this.to && commit >= (writtenBy.get(key) ?? 0)) {
        writtenBy.set(key, commit);
        if (value === null) cells.delete(key);
        else cells.set(key, value);
      }
    });
    return cells;
  }

  private hear({ head, nextHead, writes }: Heard): void {
    const number = parseHead(nextHead).commits;
    if (number <= this.from || number > this.to) return;
    this.nextHeads.set(head, nextHead);
    for (const { command, keys, args } of writes) {
      const [width, removes] = [args.length / keys.length, /DEL|REM/.test(command)];
      const step = command === 'HSET' || command === 'ZADD' ? 2 : 1;
      keys.forEach((key, k) => {
        const [stored, id] = this.placeOf(key);
        for (let i = k * width; stored && i < (k + 1) * width; i += step) {
          const [first, second] = [args[i]!, step === 2 ? args[i + 1]! : ''];
          if (command === 'ZADD') this.spill.add(stored.keyName, id + second, first, number);
          else this.spill.add(stored.keyName, id + first, removes ? null : second, number);
        }
      });
    }
  }

  private heardCount(): number {
    for (let next; (next = this.nextHeads.get(this.heardTo!)); this.heardTo = next)
      this.nextHeads.delete(this.heardTo!);
    return parseHead(this.heardTo).commits;
  }

  /** A busy shop's first commits began before the subscription. It is quicker to start again than to wait for those. */
  private check(): void {
    if (
      this.heardCount() === this.from &&
      [...this.nextHeads.values()].some((it) => parseHead(it).commits > this.from)
    ) {
      this.failure ??= new Unheard();
    }
    if (this.failure) throw this.failure;
  }

  /** What a Redis key is, and what its cells begin with. */
  private placeOf(key: string): [Stored | undefined, string] {
    const name = key.slice(this.keys.prefix.length);
    const idAt = name.indexOf(':') + 1;
    const perId = idAt > 0 ? this.stored.get(name.slice(0, idAt)) : undefined;
    return perId ? [perId, `${name.slice(idAt)}\t`] : [this.stored.get(name), ''];
  }

  private saw({ keyName, type }: Stored, id: string, elements: string[]): void {
    for (let i = 0; i < elements.length; this.cells++) {
      this.spill.add(keyName, id + elements[i++]!, type === 'set' ? '' : elements[i++]!);
    }
  }

  private async scan(stored: Stored, key = stored.key(this.keys), id = '', from = '0'): Promise<void> {
    const read = (cursor: string, count: number) => this.redis[SCANS[stored.type]](key, cursor, 'COUNT', count);
    for await (const [, elements] of scanPages(read, from)) {
      this.check();
      this.saw(stored, id, elements);
      this.onPage(this.cells);
    }
  }

  /** Walks Redis's keys once, for all that there is one of for each id. */
  private async scanKeysById(): Promise<void> {
    const { redis, keys } = this;
    const perId = [...this.stored.values()].filter(isPerId);
    const read = (cursor: string, count: number) => redis.scan(cursor, 'MATCH', `${keys.prefix}*`, 'COUNT', count);
    for await (const [, allNames] of scanPages(read)) {
      this.check();
      for (const stored of perId) {
        const names = allNames.filter((name) => name.startsWith(stored.key(keys)));
        while (names.length > 0) {
          for (const page of await evalInBulk<(ScanReply | null)[]>(redis, READ_KEYS, names, [SCANS[stored.type]])) {
            const name = names.shift()!;
            const [, id] = this.placeOf(name);
            if (page) this.saw(stored, id, page[1]);
            else this.findings.add('storage', wrongType(name).message);
            if (page && page[0] !== '0') await this.scan(stored, name, id, page[0]);
          }
        }
      }
      this.onPage(this.cells);
    }
  }
}
