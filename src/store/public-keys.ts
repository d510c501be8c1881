import type { Keys } from '../contract/names.js';
import type { PublicCell, PublicKey } from './layout.js';
import { type Write, writeToKey } from './workspace.js';

const COMMANDS = { hash: ['HSET', 'HDEL'], set: ['SADD', 'SREM'], zset: ['ZADD', 'ZREM'] } as const;
const NONE: readonly PublicCell[] = [];

type Plain = Write<string[]>;

function valueIn(cells: readonly PublicCell[], member: string): PublicCell[2] | undefined {
  for (const cell of cells) if (cell[1] === member) return cell[2];
  return undefined;
}

/** Keeps a public key in step with some changes. `rows` has each row as it was, and then as it is. */
export function writePublicKey<Row>(writes: Write[], keys: Keys, publicKey: PublicKey<Row>, rows: (Row | undefined)[]) {
  const { type, keyName } = publicKey;
  const prefix = publicKey.key(keys);
  const [set, remove] = COMMANDS[type].map((command): Plain => ({ command, keys: [], args: [] })) as [Plain, Plain];
  const cellsOf = (row: Row | undefined) => (row ? publicKey.cellsOf(row) : NONE);
  for (let i = 0; i < rows.length; i += 2) {
    if (rows[i] && rows[i + 1] && publicKey.isAlike?.(rows[i]!, rows[i + 1]!)) continue;
    const before = cellsOf(rows[i]);
    const after = cellsOf(rows[i + 1]);
    for (const cell of before) {
      if (valueIn(after, cell[1]) !== undefined) continue;
      remove.keys.push(prefix + cell[0]);
      remove.args.push(cell[1]);
    }
    for (const cell of after) {
      if (valueIn(before, cell[1]) === cell[2]) continue;
      set.keys.push(prefix + cell[0]);
      if (type === 'zset') set.args.push(`${cell[2]}`);
      set.args.push(cell[1]);
      if (type === 'hash') set.args.push(`${cell[2]}`);
    }
  }
  for (const write of [remove, set]) {
    if (!keyName.endsWith(':')) writeToKey(writes, write.command, prefix, write.args);
    else if (write.keys.length > 0) writes.push(write);
  }
}
