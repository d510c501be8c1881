import type { OnProgress, ImportReport } from './report.js';

/** Enough that the worker always has a batch waiting, and few enough that live orders wait behind little. */
const IN_FLIGHT = 8;

/** Cuts rows into batches and sends several at a time. It stops at the first failure, once those in flight end. */
export async function sendInBatches<Row>(
  chunks: AsyncIterable<Row[]> | Row[][],
  size: number,
  send: (batch: Row[]) => Promise<void>,
  report: ImportReport,
  onProgress: OnProgress,
  inOrder = false,
): Promise<void> {
  const batches = (async function* () {
    const rows: Row[] = [];
    for await (const chunk of chunks) {
      for (const row of chunk) if (rows.push(row) === size) yield rows.splice(0);
    }
    if (rows.length > 0) yield rows;
  })();
  // The lanes share one generator, so a lane that fails ends it for the others.
  const lane = async () => {
    for await (const batch of batches) {
      await send(batch);
      onProgress('Importing', report.imported + report.alreadyThere, report.rows);
    }
  };
  const lanes = await Promise.allSettled(Array.from({ length: inOrder ? 1 : IN_FLIGHT }, lane));
  for (const ended of lanes) if (ended.status === 'rejected') throw ended.reason;
}
