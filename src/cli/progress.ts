const WIDTH = 30;
const REDRAW_MS = 100;

/** A one-line progress bar on standard error. It draws nothing unless that is a terminal. */
export class Progress {
  private drawnAt = 0;

  update(label: string, done: number, total?: number): void {
    if (!process.stderr.isTTY || performance.now() - this.drawnAt < REDRAW_MS) return;
    this.drawnAt = performance.now();
    const filled = total ? Math.round(Math.min(done / total, 1) * WIDTH) : 0;
    const bar = total ? `${'█'.repeat(filled)}${'░'.repeat(WIDTH - filled)} ` : '';
    const count = [done, ...(total ? [total] : [])].map((n) => n.toLocaleString('en')).join(' / ');
    process.stderr.write(`\r\x1b[K${label} ${bar}${count}`);
  }

  clear(): void {
    if (this.drawnAt > 0) process.stderr.write('\r\x1b[K');
    this.drawnAt = 0;
  }
}
