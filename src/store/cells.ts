/** One value of one table, as a draft has it. */
export interface Cell<T> {
  /** The same for one table in a run of drafts. */
  readonly table: symbol;
  readonly id: string;
  readonly subId: string | undefined;
  /** The first cell of another table with this `id`. */
  readonly beside: Cell<unknown> | undefined;
  /** The table's other cells with this `id`. Finding a pair this way builds no string. */
  siblings: Map<string | undefined, Cell<T>> | undefined;
  /** What Redis holds, or once collected what it will hold: null for nothing, undefined until it is loaded. */
  stored: string | null | Error | undefined;
  requested: boolean;
  /** Whether `value` is current, having been decoded or written. */
  known: boolean;
  changed: boolean;
  /** The workspace's epoch when it was last changed. */
  epoch: number;
  value: T | undefined;
}

/** The cells that share an id, in this draft and the one before. */
interface Row {
  readonly id: string | undefined;
  cells: Cell<unknown> | undefined;
  readonly inherited: Cell<unknown> | undefined;
  /** The row that was last asked for after this one. Deciding asks in much the same order as peeking did. */
  next: Row | undefined;
}

function firstIn(cells: Cell<unknown> | undefined, table: symbol): Cell<unknown> | undefined {
  while (cells !== undefined && cells.table !== table) cells = cells.beside;
  return cells;
}

const pick = (first: Cell<unknown> | undefined, subId: string | undefined) =>
  first === undefined || first.subId === subId ? first : first.siblings?.get(subId);

/** The cells of all the tables of a draft. A user is in many tables, and looking an id up is what costs. */
export class Cells {
  private readonly rows = new Map<string, Row>();
  private latest: Row = { id: undefined, cells: undefined, inherited: undefined, next: undefined };
  private beforeLatest = this.latest;

  constructor(private previous?: Cells) {}

  /** A new cell starts from what the previous draft loaded or wrote. */
  at<T>(table: symbol, id: string, subId: string | undefined): Cell<T> {
    const row = this.row(id);
    const first = firstIn(row.cells, table);
    const found = pick(first, subId);
    if (found) return found as Cell<T>;

    const inherited = pick(firstIn(row.inherited, table), subId)?.stored;
    const cell: Cell<T> = {
      table,
      id,
      subId,
      beside: first ? undefined : row.cells,
      siblings: undefined,
      stored: inherited instanceof Error ? undefined : inherited,
      requested: false,
      known: false,
      changed: false,
      epoch: -1,
      value: undefined,
    };
    if (first) (first.siblings ??= new Map()).set(subId, cell);
    else row.cells = cell;
    return cell;
  }

  forgetPrevious(): void {
    this.previous = undefined;
  }

  private row(id: string): Row {
    const { latest, beforeLatest } = this;
    if (latest.id === id) return latest;
    this.beforeLatest = latest;
    if (latest.next?.id === id) return (this.latest = latest.next);
    if (beforeLatest.id === id) return (this.latest = beforeLatest);
    let row = this.rows.get(id);
    if (!row) {
      row = { id, cells: undefined, inherited: this.previous?.rows.get(id)?.cells, next: undefined };
      this.rows.set(id, row);
    }
    return (this.latest = latest.next = row);
  }
}
