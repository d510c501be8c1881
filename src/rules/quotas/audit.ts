import { subjectAudit } from '../../store/audit/declare.js';

export const quotaAudit = subjectAudit({ counts: [], rollForward() {}, reconcile() {} });
