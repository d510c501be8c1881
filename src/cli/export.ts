import { type CsvTable, eventTable, headerOf, holdingTable, orderTable, toCsv } from '../operations/export/csv.js';
import { scanEvents } from '../operations/export/events.js';
import { scanHoldings } from '../operations/export/holdings.js';
import { findTable, rowTable, scanRows } from '../operations/export/rows.js';
import {
  checkSelection,
  countPrunedOrders,
  type ExportPage,
  scanOrders,
  type Selection,
} from '../operations/export/scan.js';
import { counted, withProgress } from './output.js';
import { withReader } from './stores.js';

export interface ExportOptions extends Selection {
  shop: string;
  format: 'csv' | 'jsonl';
  bom?: boolean;
}

export type ExportKind = 'orders' | 'events' | 'assets';

export function exportRecords(kind: ExportKind, options: ExportOptions): Promise<void> {
  const { sale, since, until } = options;
  if (since && until && until <= since) throw new Error('--until must be later than --since');
  return withReader(options.shop, async (reader) => {
    await checkSelection(reader, options);
    if (kind === 'assets') return write(scanHoldings(reader, options), holdingTable, options);
    if (kind === 'orders') {
      await write(scanOrders(reader, options), orderTable(sale), options);
      const pruned = await countPrunedOrders(reader);
      if (pruned > 0) console.error(`This leaves out what was pruned: ${counted(pruned, 'order')} in the whole shop.`);
      return;
    }
    const onPruned = (last: number) => console.error(`The events up to number ${last} were pruned.`);
    return write(scanEvents(reader, options, onPruned), eventTable(sale), options);
  });
}

export function exportRows(name: string, options: ExportOptions): Promise<void> {
  return withReader(options.shop, async (reader) => {
    const { manifest, isRewriting } = await findTable(reader, name);
    if (isRewriting && options.format === 'csv') {
      throw new Error(
        `A new version is still rewriting ${name}, so its rows may not fit the columns: wait, or use --json`,
      );
    }
    return write(scanRows(reader, name), rowTable(manifest), options);
  });
}

/** Waits for each write, so a slow reader holds the export back instead of filling its memory. */
function write<T>(pages: AsyncIterable<ExportPage<T>>, table: CsvTable<T>, { format, bom }: ExportOptions) {
  const send = (text: string) => new Promise((resolve) => process.stdout.write(text, resolve));
  return withProgress(async (show) => {
    if (format === 'csv') await send(`${bom ? '\uFEFF' : ''}${headerOf(table)}`);
    for await (const { items, done, total } of pages) {
      const text = format === 'csv' ? toCsv(table, items) : items.map((item) => `${JSON.stringify(item)}\n`).join('');
      const closed = await send(text);
      if (closed) return;
      if (!process.stdout.isTTY) show('Exporting', done, total);
    }
  });
}
