import { remembering } from '../store/remember.js';

/** What a limit counts over, and what deadlines are indexed by. */
export type Scope = string;

const scopesOfKind = (letter: string) => remembering((id: string): Scope => letter + id, 10_000);

export const saleScope = scopesOfKind('s');
export const campaignScope = scopesOfKind('c');
export const quotaScope = scopesOfKind('q');
export const promotionScope = scopesOfKind('p');
export const userScope = (userId: string): Scope => `u${userId}`;
export const userOfScope = (scope: Scope) => (scope.startsWith('u') ? scope.slice(1) : undefined);
export const saleOfScope = (scope: Scope) => (scope.startsWith('s') ? scope.slice(1) : undefined);
export const quotaOfScope = (scope: Scope) => scope.slice(1);
export const WHOLE_SHOP: Scope = '';
