import type { Command, CommandType } from '../contract/commands.js';
import type { RecordedResult, Result } from '../contract/results.js';
import { expireNext } from '../rules/expiry.js';
import { ruleFor } from '../rules/index.js';
import { Refusal, type Rule } from '../rules/rule.js';
import { digestOf } from '../store/digest.js';
import type { Draft } from '../store/draft.js';
import { acceptedIn, acceptedRecord, digestIn, rejectionIn, rejectionRecord } from '../store/records.js';
import { AGAIN, type Step } from './step.js';

/** Decides a command at most once, and records its result beside its effects. */
export class CommandStep implements Step<Result> {
  private readonly digest: string;
  private readonly rule: Rule<CommandType>;

  constructor(readonly command: Command) {
    this.digest = digestOf(command);
    this.rule = ruleFor(command.type);
  }

  peek(draft: Draft): void {
    draft.records.peek(this.command.id);
    draft.rejections.peek(this.command.id);
    this.rule.peek(draft, this.command);
  }

  decide(draft: Draft): Result | typeof AGAIN {
    const { command, digest } = this;
    const { id, type } = command;
    const accepted = draft.records.get(id);
    if (accepted !== undefined) return this.replay(accepted, acceptedIn);
    const rejected = draft.rejections.get(id);
    if (rejected !== undefined) return this.replay(rejected, rejectionIn);

    draft.cause = command;
    draft.digest = digest;
    const verdict = this.rule.decide(draft, command);
    if (verdict instanceof Refusal) {
      if (verdict.liftedBy !== undefined && expireNext(draft, verdict.liftedBy)) return AGAIN;
      draft.rejections.set(rejectionRecord(digest, type, draft.stamp, verdict), id);
      return Object.assign({ id, type, status: 'rejected', reason: verdict.reason }, verdict.facts) as Result;
    }
    // An order is its own record.
    if (type !== 'place-order') draft.records.set(acceptedRecord(digest, type, draft.stamp, verdict), id);
    return Object.assign({ id, type, status: 'accepted' }, verdict) as Result;
  }

  private replay(record: string, resultIn: (id: string, record: string) => RecordedResult): Result {
    const { id, type } = this.command;
    if (digestIn(record) === this.digest) return { ...resultIn(id, record), replayed: true };
    const message = 'id was already used for a command with other content';
    return { id, type, status: 'rejected', reason: 'id_conflict', message };
  }
}
