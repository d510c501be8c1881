import { z } from 'zod';
import { field } from '../store/packer.js';
import { table } from '../store/table.js';

/**
 * Deadlines are indexed by whom they matter to, such as a sale or a user. So a command waits only for the overdue work
 * in the scopes that it touches.
 */
export type Scope = string;

export const saleScope = (saleId: string): Scope => `s${saleId}`;
export const campaignScope = (campaignId: string): Scope => `c${campaignId}`;
export const quotaScope = (quotaId: string): Scope => `q${quotaId}`;
export const promotionScope = (promotionId: string): Scope => `p${promotionId}`;
export const userScope = (userId: string): Scope => `u${userId}`;
/** Tells a reader of a book whether the total at a price includes anything that is due. */
export const levelScope = (level: string): Scope => `l${level}`;

export const saleOfScope = (scope: Scope) => (scope.startsWith('s') ? scope.slice(1) : undefined);
export const quotaOfScope = (scope: Scope) => scope.slice(1);

/** Work that a command has started and that may take several commits. It is due from the start. */
export const tasks = table('tasks', {
  noun: 'The task',
  row: z.object({ kind: field.text, id: field.text }),
  key: ['kind', 'id'],
  due: () => ({ atMs: 0, scopes: [] }),
});
