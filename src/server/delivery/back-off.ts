const FIRST_MS = 500;

/** The pause after so many failures in a row. It doubles, and varies so that retries do not come all at once. */
export const backOffMs = (failures: number, longestMs: number) =>
  Math.min(FIRST_MS * 2 ** (failures - 1), longestMs) * (0.8 + Math.random() * 0.2);

/** A failure that says how to go on from it. */
export class Setback extends Error {
  constructor(
    message: string,
    /** `stops` if only an operator can help, and `retryAfterMs` if the other side asked for a pause. */
    readonly advice: { stops?: boolean; retryAfterMs?: number } = {},
  ) {
    super(message);
  }
}

export const adviceOf = (error: unknown) => (error instanceof Setback ? error.advice : {});
