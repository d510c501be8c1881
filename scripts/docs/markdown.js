export const code = (text) => `\`${text}\``;

const cell = (text) => String(text).replaceAll('\n', ' ').replaceAll('|', '\\|');

/** Leaves out a column in which every row is empty. */
export function table(head, rows) {
  const isUsed = (_, column) => rows.some((row) => String(row[column]).trim());
  const line = (row) => `| ${row.filter(isUsed).map(cell).join(' | ')} |`;
  return [head, head.map(() => '---'), ...rows].map(line).join('\n');
}
