import { readFile, writeFile } from 'node:fs/promises';
import { cpus, machine, totalmem } from 'node:os';
import { format, resolveConfig } from 'prettier';
import { installedServers } from '../dist/local/installed.js';
import { figure } from './cells.js';
import { tables } from './tables.js';

function describeSetting(best) {
  const [{ program, version }] = installedServers();
  const hardware = `${cpus().length} ${machine()} cores and ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const tuned = Object.entries(best).map(([name, { concurrency, autoPipelining, inFlight }]) => {
    const parts = [
      concurrency && `concurrency ${concurrency}`,
      autoPipelining && 'auto-pipelined',
      `${figure(inFlight)} in flight`,
    ];
    return `${{ a: '(a)', a2ms: '(a) at 2 ms', aCrowd: '(a) with 200 clients', b: '(b)', watchPerJob: 'WATCH per job', lockPerJob: 'a lock per job' }[name]}: ${parts.filter(Boolean).join(', ')}`;
  });
  const settings = tuned.length > 0 ? ` The baselines' best settings were ${tuned.join('; ')}.` : '';
  return `Measured on ${hardware} for everything, with Node ${process.versions.node} and ${program} ${version}.${settings}`;
}

/** The medians as Markdown tables. */
export function report(medians, best) {
  const line = (cells) => `| ${cells.join(' | ')} |`;
  const sections = tables.flatMap(({ title, columns, rows }) => {
    const lines = rows.flatMap(([needs, row]) => {
      const inputs = needs.split(' ').map((name) => medians[name]);
      return inputs.every(Boolean) ? [line(row(...inputs))] : [];
    });
    return lines.length > 0
      ? [[`### ${title}\n`, line(columns), line(columns.map(() => '---')), ...lines].join('\n')]
      : [];
  });
  return [describeSetting(best), ...sections].join('\n\n');
}

export async function publish(markdown, svg) {
  const page = new URL('../docs/performance.md', import.meta.url);
  const text = (await readFile(page, 'utf8')).replace(
    /(?<=<!-- figures -->).*(?=<!-- end -->)/s,
    () => `\n\n${markdown}\n\n`,
  );
  await writeFile(page, await format(text, { ...(await resolveConfig(page)), parser: 'markdown' }));
  await writeFile(new URL('performance.svg', page), svg);
}
