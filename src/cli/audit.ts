import { type AuditReport, auditShop } from '../operations/audit/index.js';
import type { ShopFlags } from './options.js';
import { counted, print, withProgress } from './output.js';
import { findStores } from './stores.js';

function describe({ shop, ok, problems, problemCount, checked, cursor, elapsedMs }: AuditReport): string {
  const counts = Object.entries({ ...checked }).map(([name, count]) => counted(count, name.slice(0, -1)));
  const unlisted = problemCount - problems.length;
  return [
    ...problems.map(({ invariant, message }) => `${invariant}: ${message}`),
    ...(unlisted > 0 ? [`and ${unlisted.toLocaleString('en')} more`] : []),
    `Checked in ${(elapsedMs / 1000).toFixed(1)} s: ${counts.join(', ')}.`,
    ok ? `Every invariant of shop "${shop}" holds at event ${cursor}.` : `Shop "${shop}" failed the audit.`,
  ].join('\n');
}

export async function audit({ shop, json }: ShopFlags): Promise<void> {
  const target = await findStores();
  const report = await withProgress((onProgress) => auditShop(target, shop, { onProgress }));
  print({ json }, report, describe(report));
  process.exitCode = report.ok ? 0 : 1;
}
