import type { AcceptedFacts, CommandType } from '../../contract/commands.js';
import { reject, Rejection, type Rule, type Spent } from '../rule.js';

/** What the steps of one transaction may change and journal, so that its commit stays short. */
const MOST = { changes: 12_000, eventBytes: 1024 * 1024 };

/** A rejection leaves the steps before it in the draft: whoever runs a rule undoes what a rejected one did. */
export const transactionRule = (ruleFor: (type: CommandType) => Rule<CommandType>): Rule<'transaction'> => ({
  peek(draft, { commands }, id) {
    for (const step of commands) ruleFor(step.type).peek(draft, step, id);
  },

  decide(draft, { commands }) {
    const { cause, changeCount, bytesWritten } = draft;
    const spent: Spent = { trades: 0 };
    const results: object[] = [];
    for (const step of commands) {
      draft.cause = step.metadata ? { ...cause, metadata: { ...cause.metadata, ...step.metadata } } : cause;
      let verdict = ruleFor(step.type).decide(draft, step, spent);
      if (draft.changeCount - changeCount > MOST.changes || draft.bytesWritten - bytesWritten > MOST.eventBytes) {
        verdict = reject('transaction_too_large', {});
      }
      if (verdict instanceof Rejection) {
        return new Rejection(verdict.reason, { ...verdict.facts, step: results.length }, verdict.liftedBy);
      }
      results.push(Object.assign({ type: step.type, status: 'accepted' }, verdict));
    }
    return { results } as AcceptedFacts<'transaction'>;
  },
});
