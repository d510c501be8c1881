import { subjectAudit } from '../../store/audit/declare.js';

export const offerAudit = subjectAudit({ counts: [], rollForward() {}, reconcile() {} });
