export const counted = (count: number, noun: string) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** The end of a command's help. */
export const examples = (...lines: string[]) => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

/** Producers choose ids and names, and must not be able to steer the terminal with them. */
export const printable = (text: string) => text.replace(/\p{Cc}/gu, '\uFFFD');

/** Prints a command's report as JSON if that was asked for, and otherwise in words. */
export const print = ({ json }: { json?: boolean | undefined }, report: object, text: string) =>
  console.log(json ? JSON.stringify(report) : text);

const WIDTH = 30;
const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

export type ShowProgress = (label: string, done: number, total?: number) => void;

/** Lends some work a one-line progress bar on standard error. It draws nothing unless that is a terminal. */
export async function withProgress<T>(work: (show: ShowProgress) => Promise<T>): Promise<T> {
  let drawnAt = 0;
  const show: ShowProgress = (label, done, total) => {
    if (!process.stderr.isTTY || performance.now() - drawnAt < REDRAW_MS) return;
    drawnAt = performance.now();
    const filled = total ? Math.round(Math.min(done / total, 1) * WIDTH) : 0;
    const bar = total ? `${'█'.repeat(filled)}${'░'.repeat(WIDTH - filled)} ` : '';
    const count = [done, ...(total ? [total] : [])].map((n) => n.toLocaleString('en')).join(' / ');
    process.stderr.write(`${CLEAR_LINE}${label} ${bar}${count}`);
  };
  const clear = () => drawnAt > 0 && process.stderr.write(CLEAR_LINE);
  process.on('exit', clear);
  try {
    return await work(show);
  } finally {
    process.off('exit', clear);
    clear();
  }
}
