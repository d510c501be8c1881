import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buyer, createSale, SALE, times } from '../commands.js';
import { timeMs } from '../load.js';

const REPORT_PEAK = 'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';

/** Times a whole `stockade import`, start-up included, and reports its peak memory. */
async function timeImport({ dir, run }, kind, header, rows, ...options) {
  const path = join(dir, 'import.csv');
  await writeFile(path, `${header}\r\n${rows.join('\r\n')}\r\n`);
  let stderr;
  const ms = await timeMs(
    async () => ({ stderr } = await run(['import', kind, path, ...options], ['--import', REPORT_PEAK])),
  );
  const peakKiB = Number(String(stderr).trim().split('\n').at(-1));
  return { rate: (rows.length * 1000) / ms, peakMB: (peakKiB * 1024) / 1e6 };
}

export async function importUsers(stage, { client }, { rows }) {
  const lines = times(rows, (i) => `${buyer(i)},Player ${i},${i}`);
  const figures = await timeImport(stage, 'users', 'userId,name,funds', lines);
  assert.equal((await client.user(buyer(rows - 1))).funds, rows - 1);
  return figures;
}

export async function importCodes(stage, { client, setUp }, { rows }) {
  await setUp([createSale({ kind: 'codes' })]);
  const lines = times(rows, () => randomUUID().slice(-17));
  const figures = await timeImport(stage, 'codes', 'code', lines, '--sale', SALE);
  assert.equal((await client.sale(SALE)).stock, rows);
  return figures;
}
