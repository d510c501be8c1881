const UNANSWERED_JOBS = 2;
/** A job that is unanswered for longer no longer counts, so a slow one or a missing worker holds up nothing. */
const PATIENCE_MS = 50;

/**
 * Holds a job back while two are unanswered. A job costs as much as a dozen orders, so this makes jobs fuller
 * exactly when the shop is busy or far away, and costs a lone command nothing.
 */
export class Pace {
  /** When each of the jobs that count was sent, oldest first. */
  private readonly sentAt = new Map<string, number>();
  /** How long the last answer took. */
  private answerMs = 0;
  /** Whether the last job had to wait. */
  private isBusy = false;
  private goOn: (() => void) | undefined;

  sent(jobId: string): void {
    this.sentAt.set(jobId, performance.now());
  }

  answered(jobId: string): void {
    const at = this.sentAt.get(jobId);
    if (at === undefined) return;
    this.sentAt.delete(jobId);
    this.answerMs = performance.now() - at;
    this.goOn?.();
  }

  /** Has a wait look again whether a full job is ready. */
  hurry(): void {
    this.goOn?.();
  }

  /** Says whether it had to wait before the next job. */
  async wait(isFull: () => boolean): Promise<boolean> {
    let waited = false;
    for (let ms; !isFull() && (ms = this.msLeft()) >= 1; waited = true) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, ms);
        this.goOn = () => (clearTimeout(timer), resolve());
      });
      this.goOn = undefined;
    }
    return (this.isBusy = waited);
  }

  private msLeft(): number {
    const now = performance.now();
    for (const [jobId, at] of this.sentAt) if (now - at >= PATIENCE_MS) this.sentAt.delete(jobId);
    const times = [...this.sentAt.values()];
    // A busy client spaces its jobs. Two that left together would be answered together, and later calls would wait
    // longer.
    const gapMs = Math.min(this.answerMs / UNANSWERED_JOBS, PATIENCE_MS);
    const spaced = this.isBusy ? (times.at(-1) ?? -Infinity) + gapMs : 0;
    return Math.max((times.at(-UNANSWERED_JOBS) ?? -Infinity) + PATIENCE_MS, spaced) - now;
  }
}
