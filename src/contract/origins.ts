/** Where a call's commands come from. It travels in the job's options, so it is never part of their content. */
export interface Origin<Parent = { traceId: string; spanId: string; traceState?: { serialize(): string } }> {
  /** The name of the key that sent them. */
  caller?: string | undefined;
  /** The sampled span that they belong to. */
  parent?: Parent | undefined;
}

/** So many adjacent commands of a job, and their origin. An empty text stands for none. */
export type OriginRun = [commands: number, caller: string, traceAndSpanId: string, traceState: string];

/** The job option for calls that share a job, unless none of them has an origin. */
export function originsOption(calls: { size: number; origin: Origin | undefined }[]): { origins?: string } {
  if (!calls.some(({ origin }) => origin)) return {};
  const runs: OriginRun[] = [];
  calls.forEach(({ size, origin }, i) => {
    const { caller = '', parent } = origin ?? {};
    if (i > 0 && origin === calls[i - 1]!.origin) runs.at(-1)![0] += size;
    else runs.push([size, caller, parent ? parent.traceId + parent.spanId : '', parent?.traceState?.serialize() ?? '']);
  });
  return { origins: JSON.stringify(runs) };
}
