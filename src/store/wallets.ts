import type { Cell } from './cell-table.js';
import { asNumber } from './codecs.js';
import { KeyTable } from './table.js';
import type { Workspace, Write } from './workspace.js';

/** The funds in each user's public hash. A new user's name goes in with the same write. */
export class Wallets extends KeyTable<number> {
  private readonly newNames = new Map<string, string>();

  constructor(workspace: Workspace, prefix: string) {
    super(workspace, prefix, asNumber, 'hash', 'funds');
  }

  open(userId: string, name: string): void {
    this.set(0, userId);
    this.newNames.set(userId, name);
  }

  override reset(): void {
    super.reset();
    this.newNames.clear();
  }

  protected override write(writes: Write[], cells: Cell<number>[]): void {
    const opened: Write = { command: 'HSET', keys: [], args: [] };
    const others: Cell<number>[] = [];
    for (const cell of cells) {
      const name = this.newNames.get(cell.id);
      if (name === undefined) {
        others.push(cell);
      } else {
        opened.keys.push(this.key + cell.id);
        opened.args.push('name', name, 'funds', cell.stored as string);
      }
    }
    if (opened.keys.length > 0) writes.push(opened);
    super.write(writes, others);
  }
}
