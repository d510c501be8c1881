/** What a limit counts over, and what deadlines are indexed by. */
export type Scope = string;
export const saleScope = (saleId: string): Scope => `s${saleId}`;
export const campaignScope = (campaignId: string): Scope => `c${campaignId}`;
export const quotaScope = (quotaId: string): Scope => `q${quotaId}`;
export const promotionScope = (promotionId: string): Scope => `p${promotionId}`;
export const userScope = (userId: string): Scope => `u${userId}`;
export const userOfScope = (scope: Scope) => (scope.startsWith('u') ? scope.slice(1) : undefined);
export const saleOfScope = (scope: Scope) => (scope.startsWith('s') ? scope.slice(1) : undefined);
export const WHOLE_SHOP: Scope = '';
