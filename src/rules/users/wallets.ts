import { limits } from '../../contract/limits.js';
import type { WalletChange } from '../../contract/subjects/users.js';
import type { Cell } from '../../store/cells.js';
import { asNumber, asText, pair } from '../../store/codecs.js';
import { table } from '../../store/declare.js';
import type { Draft } from '../../store/draft.js';
import { KeyTable } from '../../store/table.js';
import type { Workspace, Write } from '../../store/workspace.js';
import { holdings, holdingsByUser } from '../assets/tables.js';
import { reject } from '../rule.js';
import { userScope } from '../scopes.js';
import { shoppers } from './shoppers.js';

/** The funds in each user's public hash. A new user's name goes in with the same write. */
class Wallets extends KeyTable<number> {
  private readonly newNames = new Map<string, string>();

  constructor(workspace: Workspace, prefix: string, previous: Wallets | undefined) {
    super(workspace, prefix, asNumber, 'hash', previous, 'funds');
  }

  open(userId: string, name: string): void {
    this.set(0, userId);
    this.newNames.set(userId, name);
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

export const funds = table<Wallets>('users:', 'hash', (...made) => new Wallets(...made));

/** For changing a name. It is written after the wallets, and so after the name that a new user came with. */
export const names = table<KeyTable<string>>('users:', 'hash', (draft, prefix, previous) => {
  funds(draft);
  return new KeyTable(draft, prefix, asText, 'hash', previous, 'name');
});

/** The total of everything paid into the shop's wallets, less everything withdrawn. */
export const MONEY = 'money';

/* Wherever an `assetId` is absent, it means the shop's funds. */

export function peekWallet(draft: Draft, userId: string, assetId?: string): void {
  funds(draft).peek(userId);
  shoppers(draft).peek(userId);
  if (assetId !== undefined) holdings(draft).peek(userId, assetId);
}

export function checkUser(draft: Draft, userId: string) {
  return funds(draft).get(userId) === undefined ? reject('unknown_user', { userId }) : undefined;
}

export const isFrozen = (draft: Draft, userId: string) => shoppers(draft).get(userId)?.frozen ?? false;

export function checkNotFrozen(draft: Draft, userId: string) {
  return isFrozen(draft, userId) ? reject('user_frozen', { userId }) : undefined;
}

export const balanceOf = (draft: Draft, userId: string, assetId?: string) =>
  assetId === undefined ? funds(draft).require(userId) : (holdings(draft).get(userId, assetId) ?? 0);

export function checkDebit(draft: Draft, userId: string, required: number, assetId?: string) {
  const balance = balanceOf(draft, userId, assetId);
  if (balance >= required) return undefined;
  const facts = { userId, funds: balance, required };
  return reject('insufficient_funds', assetId === undefined ? facts : { ...facts, assetId }, userScope(userId));
}

/** Funds that are set aside count, since they come back on expiry, and an expiry cannot be refused. */
export function checkCredit(draft: Draft, userId: string, amount: number, assetId?: string) {
  if (assetId !== undefined) return undefined;
  const room = limits.amount - funds(draft).require(userId) - (shoppers(draft).get(userId)?.heldFunds ?? 0);
  return amount > room ? reject('overflow', { userId }) : undefined;
}

export function moveFunds(draft: Draft, userId: string, change: number, assetId?: string): WalletChange {
  const before = balanceOf(draft, userId, assetId);
  const balance = before + change;
  if (assetId === undefined) {
    funds(draft).set(balance, userId);
    return { userId, change, balance };
  }
  if (balance === 0) holdings(draft).delete(userId, assetId);
  else holdings(draft).set(balance, userId, assetId);
  if (before === 0 || balance === 0) holdingsByUser(draft)[balance === 0 ? 'remove' : 'add'](pair(userId, assetId));
  return { userId, change, balance, assetId };
}
