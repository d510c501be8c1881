import { type CsvTable, eventTable, holdingTable, orderTable, toCsv } from '../operations/export/csv.js';
import { scanEvents } from '../operations/export/events.js';
import { scanHoldings } from '../operations/export/holdings.js';
import { scanOrders } from '../operations/export/orders.js';
import type { Selection, ExportPage } from '../operations/export/selection.js';
import { Progress } from './progress.js';
import { withShop } from './shop.js';

export interface ExportOptions extends Selection {
  shop: string;
  format: 'csv' | 'jsonl';
  bom?: boolean;
}

export type ExportKind = 'orders' | 'events' | 'assets';

export function exportRecords(kind: ExportKind, options: ExportOptions): Promise<void> {
  const { sale, asset, since, until } = options;
  if (since && until && until <= since) throw new Error('--until must be later than --since');
  return withShop(options, async ({ client, reader }) => {
    await client.ready();
    if (sale !== undefined && !(await client.sale(sale))) throw new Error(`There is no sale ${JSON.stringify(sale)}`);
    if (asset !== undefined && !(await client.asset(asset)))
      throw new Error(`There is no asset ${JSON.stringify(asset)}`);
    if (kind === 'assets') return write(scanHoldings(reader, options), holdingTable, options);
    if (kind === 'orders') return write(scanOrders(reader, options), orderTable(sale), options);
    const onPruned = (last: number) => console.error(`The events up to number ${last} were pruned.`);
    return write(scanEvents(reader, options, onPruned), eventTable(sale), options);
  });
}

/** Waits for each write, so a slow reader holds the export back instead of filling its memory. */
async function write<T>(pages: AsyncIterable<ExportPage<T>>, table: CsvTable<T>, { format, bom }: ExportOptions) {
  const print = (text: string) => new Promise((resolve) => process.stdout.write(text, resolve));
  const progress = new Progress();
  try {
    if (format === 'csv') await print(`${bom ? '\uFEFF' : ''}${table.columns.join(',')}\n`);
    for await (const { items, done, total } of pages) {
      const text = format === 'csv' ? toCsv(table, items) : items.map((item) => `${JSON.stringify(item)}\n`).join('');
      const closed = await print(text);
      if (closed) return;
      if (!process.stdout.isTTY) progress.update('Exporting', done, total);
    }
  } finally {
    progress.clear();
  }
}
