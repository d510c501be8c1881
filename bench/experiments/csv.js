import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { runTasks, timeMs } from '../load.js';
import { MAIN } from '../stage.js';
import { buyer, createSale, SALE, times } from '../commands.js';
import { workloads } from '../workloads.js';

const REPORT_PEAK = 'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';

/** Times a whole `stockade` command, start-up included, and reports its peak memory. */
async function timeCommand({ env }, rows, ...args) {
  let output;
  const ms = await timeMs(async () => {
    output = await promisify(execFile)(process.execPath, ['--import', REPORT_PEAK, MAIN, ...args], {
      env,
      maxBuffer: 2 ** 29,
    });
  });
  const peakKiB = Number(output.stderr.trim().split('\n').at(-1));
  return { stdout: output.stdout, figures: { rate: (rows * 1000) / ms, peakMB: (peakKiB * 1024) / 1e6 } };
}

async function writeCsv({ dir }, header, rows) {
  const path = join(dir, 'import.csv');
  await writeFile(path, `${header}\r\n${rows.join('\r\n')}\r\n`);
  return path;
}

export async function importUsers(stage, { client }, { rows }) {
  const lines = times(rows, (i) => `${buyer(i)},Player ${i},${i}`);
  const { figures } = await timeCommand(
    stage,
    rows,
    'import',
    'users',
    await writeCsv(stage, 'userId,name,funds', lines),
  );
  assert.equal((await client.user(buyer(rows - 1))).funds, rows - 1);
  return figures;
}

export async function importCodes(stage, { client, setUp }, { rows }) {
  await setUp([createSale({ kind: 'codes' })]);
  const lines = times(rows, () => randomUUID().slice(-17));
  const { figures } = await timeCommand(
    stage,
    rows,
    'import',
    'codes',
    await writeCsv(stage, 'code', lines),
    '--sale',
    SALE,
  );
  assert.equal((await client.sale(SALE)).stock, rows);
  return figures;
}

/** The commands that walk a whole shop, on one with this many orders. */
export async function walkShop(stage, { send, setUp }, { rows }) {
  await setUp(workloads.hot.setUp());
  await runTasks(workloads.hot.task, send, 0, rows, 4_000);
  const rateOf = async (...args) => (await timeCommand(stage, rows, ...args)).figures.rate;
  return {
    auditRate: await rateOf('audit'),
    exportOrdersRate: await rateOf('export', 'orders'),
    exportEventsRate: await rateOf('export', 'events'),
    pruneRate: await rateOf('prune', '--before', new Date().toISOString()),
  };
}
