import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';

export type Column<T> = [
  heading: string,
  cell: (row: T) => ComponentChildren,
  kind?: 'number' | 'time' | 'bar' | 'wide' | 'buttons',
  /** Its colour in a bar. */
  tone?: 'good' | 'warn',
];

export interface TableProps<T> {
  columns: Column<T>[];
  keyOf: (row: T) => string;
}

/** The keys of the rows that hold the keyboard's focus or an end of the selection. */
function keysInUse(body: HTMLElement | null): string[] {
  const selection = getSelection();
  const nodes = [
    body?.querySelector(':focus-visible'),
    ...(selection?.isCollapsed === false ? [selection.anchorNode, selection.focusNode] : []),
  ];
  const rows = [...(body?.children ?? [])] as HTMLElement[];
  return rows.filter((row) => nodes.some((node) => row.contains(node ?? null))).map((row) => row.dataset.key!);
}

export function Table<T>({ rows: latest, columns, keyOf }: TableProps<T> & { rows: T[] }) {
  const body = useRef<HTMLTableSectionElement>(null);
  const shown = useRef(latest);
  // In a rush, new rows push the old ones off the page. The list waits while one of those is in use.
  const keys = new Set(latest.map(keyOf));
  const waits = latest.length >= shown.current.length && keysInUse(body.current).some((key) => !keys.has(key));
  if (!waits) shown.current = latest;

  return (
    <table>
      {waits && <caption>This list waits while you are using a row that has left it.</caption>}
      <thead>
        <tr>
          {columns.map(([heading, , kind, tone], i) => (
            <th key={i} scope="col" class={kind}>
              {tone && <i class={`dot ${tone}`} />}
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody key="rows" ref={body}>
        {shown.current.map((row) => (
          <tr key={keyOf(row)} data-key={keyOf(row)}>
            {columns.map(([heading, cell, kind], i) => (
              <td key={i} class={kind} data-heading={heading}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
