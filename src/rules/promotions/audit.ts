import { subjectAudit } from '../../store/audit/declare.js';

export const promotionAudit = subjectAudit({ counts: [], rollForward() {}, reconcile() {} });
