import { Command } from 'commander';
import type { AuditReport } from '../../operations/audit/index.js';
import { counted, examples } from '../format.js';
import { jsonOption, shopOption } from '../options.js';
import { withProgress } from '../progress.js';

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

export default new Command('audit')
  .description('prove that money, stock, limits, items and codes add up; exit 1 if they do not')
  .addOption(shopOption())
  .addOption(jsonOption())
  .addHelpText('after', examples('stockade audit', 'stockade audit --shop tickets --json'))
  .action(async ({ shop, json }: { shop: string; json?: boolean }) => {
    const { auditShop } = await import('../../operations/audit/index.js');
    const { findTarget } = await import('../../settings/redis.js');
    const report = await withProgress((onProgress) => auditShop(findTarget(process.env), shop, { onProgress }));
    console.log(json ? JSON.stringify(report) : describe(report));
    process.exitCode = report.ok ? 0 : 1;
  });
