import type { Redis } from 'ioredis';
import type { Cell } from '../../store/cells.js';
import { asNumber } from '../../store/codecs.js';
import { KeyTable } from '../../store/table.js';
import { catchWrongType, NOT_LOADED, type Workspace, type Write } from '../../store/workspace.js';

interface Sample {
  asked: number;
  /** Undefined until it is loaded. */
  itemIds?: string[] | Error;
}

/** Prices by seller and item. A seller's hash has no order to page by, so it is emptied by samples. */
export class SellerTable extends KeyTable<number> {
  private readonly samples = new Map<string, Sample>();

  constructor(
    private readonly draft: Workspace,
    prefix: string,
    private earlier: SellerTable | undefined,
  ) {
    super(draft, prefix, asNumber, 'hash', earlier);
  }

  /** The ids of `count` of a seller's listed items, in order, or of all if there are fewer. */
  some(sellerId: string, count: number): string[] {
    const sample = this.samples.get(sellerId) ?? { asked: count, itemIds: undefined };
    const { asked, itemIds } = sample;
    if (itemIds instanceof Error) throw itemIds;
    if (itemIds) {
      // Redis may or may not have had the changes of the previous draft.
      const listed = new Set(itemIds);
      for (const { subId, value } of [...(this.earlier?.changesTo(sellerId) ?? []), ...this.changesTo(sellerId)]) {
        listed[value === undefined ? 'delete' : 'add'](subId!);
      }
      if (listed.size >= count || itemIds.length < asked) return [...listed].sort().slice(0, count);
    }
    this.samples.set(sellerId, { asked: itemIds ? 4 * asked : asked });
    this.draft.loading = true;
    throw NOT_LOADED;
  }

  override load(redis: Redis): Promise<unknown> | undefined {
    const cells = super.load(redis);
    if (this.samples.size === 0) return cells;
    const samples = [...this.samples].map(async ([sellerId, sample]) => {
      const key = this.key + sellerId;
      sample.itemIds ??= await (redis.hrandfield(key, sample.asked) as Promise<string[]>).catch(catchWrongType(key));
    });
    return Promise.all([cells, ...samples]);
  }

  override collect(writes: Write[]): void {
    this.earlier = undefined;
    super.collect(writes);
  }

  private changesTo(sellerId: string): Cell<number>[] {
    return this.changed.filter(({ id }) => id === sellerId);
  }
}
