import { hash, randomUUID } from 'node:crypto';
import type { Draft } from '../../store/draft.js';
import { addToTotal, totals } from '../../store/totals.js';
import { UNDONE_DRAWS, undoneDraws } from '../../tables/plugins.js';

/** Nothing outside this process ever learns it. */
const SECRET = randomUUID();

/** The note of how many numbers the present command has drawn. */
const DRAWN = 'drawn';

interface Draw {
  drawnBy: string;
  userId: string;
  value: number;
  /** Whether it was kept from an earlier transaction that was undone. */
  wasUndone: boolean;
  /** Whether the step that drew it was accepted. */
  isAccepted: boolean;
}

/**
 * The random numbers of the present command. They are the same each time that it is run again after a miss, or an
 * outcome whose rows are not cached would be rarer than it should be.
 *
 * A caller could follow a draw with a step that fails unless it was lucky, and so draw again for nothing. The numbers
 * that a transaction undoes in that way are therefore kept, and the user's next draws give them again.
 */
export class Draws {
  private made: Draw[] = [];

  begin(): void {
    if (this.made.length > 0) this.made = [];
  }

  next(draft: Draft, drawnBy: string, userId: string): number {
    // A dry run gets none of the numbers that a real command will.
    const undone = draft.dryRun ? undefined : totals(draft).get(UNDONE_DRAWS) && takeFirst(draft, drawnBy, userId);
    const count = draft.notes.get(DRAWN) ?? 0;
    draft.notes.set(DRAWN, count + 1);
    const secret = draft.dryRun?.otherSeed() ?? SECRET;
    const seed = `${secret}\t${draft.keys.prefix}\t${draft.cause.id}\t${drawnBy}\t${count}`;
    const value = undone ?? parseInt(hash('sha256', seed).slice(0, 13), 16) / 2 ** 52;
    if (!draft.cause.isUpkeep)
      this.made.push({ drawnBy, userId, value, wasUndone: undone !== undefined, isAccepted: false });
    return value;
  }

  /** A step of the command's own was accepted. */
  accepted(): void {
    for (const draw of this.made) draw.isAccepted = true;
  }

  /**
   * The command was undone, so the numbers of its accepted steps are kept. Those of the step that was rejected are
   * used up, or they would get that step rejected every time.
   */
  rejected(draft: Draft): void {
    for (const { drawnBy, userId, value, wasUndone, isAccepted } of this.made) {
      if (wasUndone && !isAccepted) takeFirst(draft, drawnBy, userId);
      if (wasUndone || !isAccepted) continue;
      const values = [...(undoneDraws(draft).get(drawnBy, userId)?.values ?? []), value];
      undoneDraws(draft).set({ drawnBy, userId, values });
      addToTotal(draft, UNDONE_DRAWS, 1);
    }
  }
}

function takeFirst(draft: Draft, drawnBy: string, userId: string): number | undefined {
  const [first, ...values] = undoneDraws(draft).get(drawnBy, userId)?.values ?? [];
  if (values.length > 0) undoneDraws(draft).set({ drawnBy, userId, values });
  else if (first !== undefined) undoneDraws(draft).delete(drawnBy, userId);
  return first;
}
