import { readFile, writeFile } from 'node:fs/promises';
import { cpus, machine, totalmem } from 'node:os';
import { installedServers } from '../dist/local/installed.js';
import { formatMarkdown } from '../scripts/format.js';
import { baselines } from './plan.js';
import { contention } from './tables/contention.js';
import { costs } from './tables/costs.js';
import { growth } from './tables/growth.js';
import { longWork } from './tables/long-work.js';
import { figure } from './tables/rows.js';
import { speed } from './tables/speed.js';

const tables = [...speed, ...costs, ...growth, ...longWork, ...contention];

function describeSetting(best) {
  const [{ program, version }] = installedServers();
  const hardware = `${cpus().length} ${machine()} cores and ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const tuned = Object.entries(best).map(([name, settings]) => {
    const { concurrency, autoPipelining, connections, pipeline, oneProcess, inFlight } = settings;
    const parts = [
      concurrency && `concurrency ${concurrency}`,
      autoPipelining && 'auto-pipelined',
      connections && `${connections} connections`,
      pipeline && 'pipelined',
      oneProcess && 'in one process',
      `${figure(inFlight)} in flight`,
    ];
    return `${baselines[name].label}: ${parts.filter(Boolean).join(', ')}`;
  });
  const settings = tuned.length > 0 ? ` The baselines' best settings were ${tuned.join('; ')}.` : '';
  return `Measured on ${hardware} for everything, with Node ${process.versions.node} and ${program} ${version}.${settings}`;
}

/** The medians as Markdown tables. */
export function report(medians, best) {
  const line = (cells) => `| ${cells.join(' | ')} |`;
  const find = (path) => path.split('.').reduce((figures, key) => figures?.[key], medians);
  const sections = tables.flatMap(({ title, note, columns, rows }) => {
    const lines = rows.flatMap(([needs, rowsOf]) => {
      const inputs = needs.split(' ').map(find);
      return inputs.includes(undefined) ? [] : rowsOf(...inputs).map(line);
    });
    if (lines.length === 0) return [];
    return [`### ${title}`, note ?? [], [line(columns), line(columns.map(() => '---')), ...lines].join('\n')].flat();
  });
  return [...sections, '### Hardware and settings', describeSetting(best)].join('\n\n');
}

export async function publish(markdown, svg) {
  const page = new URL('../docs/performance.md', import.meta.url);
  const text = (await readFile(page, 'utf8')).replace(
    /(?<=<!-- figures -->).*(?=<!-- end -->)/s,
    () => `\n\n${markdown}\n\n`,
  );
  await writeFile(page, await formatMarkdown(text));
  await writeFile(new URL('performance.svg', page), svg);
}
