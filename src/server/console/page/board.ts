// What Stockade adds to Bull Board's page.
import { type ApiError, call } from './api.js';

const LOOK_EVERY_MS = 2_000;

// Its router takes the attribute as it is written, and needs a whole path.
const base = document.querySelector('base')!;
base.setAttribute('href', new URL(base.href).pathname);

// When it cannot read the queues, it says that there are none. This takes its place.
const notice = Object.assign(document.createElement('p'), { role: 'alert' });
notice.style.cssText =
  'position:fixed;inset:0;z-index:9999;margin:0;padding:30vh 24px;background:#151a21;color:#fff;' +
  'font:600 18px system-ui;text-align:center';

const board = document.getElementById('root')!;

async function look(): Promise<void> {
  try {
    if (!document.hidden) await call('api/queues', { signal: AbortSignal.timeout(8_000) });
    notice.remove();
    board.hidden = false;
  } catch (thrown) {
    const { message, code } = thrown as ApiError;
    notice.textContent = `The queues cannot be shown. ${message}.`;
    if (!notice.isConnected) document.body.append(notice);
    board.hidden = true;
    if (code === 'unauthorized') return board.remove();
  }
  setTimeout(() => void look(), LOOK_EVERY_MS);
}

void look();
