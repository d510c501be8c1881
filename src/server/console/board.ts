import { createBullBoard } from '@bull-board/api';
import type { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import type { FastifyInstance } from 'fastify';
import { queueName } from '../../contract/names.js';
import type { Settings } from '../../settings/service.js';
import type { Shop, Shops } from '../core/shops.js';
import type { Caller } from '../http/caller.js';
import { editingPages, pageHeaders, relativeLinks } from '../http/pages.js';
import { Problem } from '../http/problem.js';
import { BoardQueue } from './board-queue.js';
import { flowWithoutNames } from './job-view.js';

export const BOARD_PATH = '/admin/queues';
const READ_ONLY = new Problem('method_not_allowed', 'The board is read-only');
const AWAY = new Problem('unavailable', 'Redis cannot be reached');
/** The most that the board's settings offer. A job may carry a megabyte. */
const JOBS_PER_PAGE = 300;
const PAGE_TOO_LONG = new Problem('invalid', `jobsPerPage must be at most ${JOBS_PER_PAGE}`);
/** The board asks about each queue that it lists, every few seconds, on a connection for each shop. */
const MOST_SHOPS = 20;
const UNSEEN_MS = 30_000;
const WEB_FONTS = /<link href="https:[^>]*>/g;
/** As a module in the head, it runs before the board's own deferred scripts. */
const OWN_SCRIPT = '<script type="module" src="../board.js"></script>';

/** Its paths are relative to the board's own. */
const uiConfig = {
  boardTitle: 'Stockade',
  boardLogo: { path: '../icon.svg' },
  favIcon: { default: '../icon.svg', alternative: '../icon.svg' },
  miscLinks: [{ text: 'Console', url: '../' }],
  hideDocsLink: true,
  // These two would show Redis's port and system, and the addresses of its clients.
  hideRedisDetails: true,
  showWorkers: false,
};

/** Mounts Bull Board in a scope of its own, which has checked the key. */
export async function board(scope: FastifyInstance, { redis }: Settings, shops: Shops): Promise<void> {
  const serverAdapter = new FastifyAdapter().setBasePath(BOARD_PATH);
  const { replaceQueues } = createBullBoard({ queues: [], serverAdapter, options: { uiConfig } });
  // The board's own handler repeats the error, and a JSON error quotes the job's data.
  serverAdapter.setErrorHandler((error: Error & { statusCode?: number }) => ({
    status: (error instanceof Problem ? error.status : (error.statusCode ?? 500)) as 500,
    body: { error: { key: 'ERRORS.INTERNAL_SERVER_ERROR' } },
  }));

  // Most processes are never asked for the board, so it connects on first use.
  const queues = new Map<string, { queue: BoardQueue; closing: NodeJS.Timeout }>();
  scope.addHook('onClose', () => [...queues.keys()].forEach(close));

  function close(shop: string): void {
    clearTimeout(queues.get(shop)?.closing);
    queues.get(shop)?.queue.close();
    queues.delete(shop);
    shown.delete(shop);
  }

  function queueOf(shop: string): BoardQueue {
    if (!queues.has(shop))
      queues.set(shop, { queue: new BoardQueue(redis, shop), closing: setTimeout(close, UNSEEN_MS, shop).unref() });
    queues.get(shop)!.closing.refresh();
    return queues.get(shop)!.queue;
  }

  // Of a request, the board passes on only the headers.
  const callers = new WeakMap<object, Caller>();
  const shown = new Map<string, BullMQAdapter[]>();

  /** Looks for handlers that have come or gone, and says whether Redis could be reached. */
  async function refresh(queue: BoardQueue): Promise<boolean> {
    const ofHandlers = !(await queue.isAway()) && (await queue.handlerQueues().catch(() => undefined));
    if (!ofHandlers) return false;
    shown.set(queue.shop, [queue, ...ofHandlers]);
    for (const each of shown.get(queue.shop)!) {
      each.setVisibilityGuard(({ headers }) => callers.get(headers)?.sees(queue.shop) ?? false);
    }
    return true;
  }

  const ownHeaders = pageHeaders({ inlineStyles: true });
  scope.addHook('onRequest', ({ method, routeOptions, query, params, headers, caller }, reply, done) => {
    reply.headers(ownHeaders);
    if (method !== 'GET' && method !== 'HEAD') return READ_ONLY.send(reply.header('allow', 'GET, HEAD'));
    if (!routeOptions.url?.startsWith(`${BOARD_PATH}/api/`)) return done();
    if (Number((query as { jobsPerPage?: string }).jobsPerPage) > JOBS_PER_PAGE) return PAGE_TOO_LONG.send(reply);
    callers.set(headers, caller);
    // Among many shops it has the one that is asked for, then those that are awake, and then the first.
    const asked = String(
      (params as { queueName?: string }).queueName ?? (query as { activeQueue?: string }).activeQueue,
    );
    const rankOf = ({ name, isAwake }: Shop) => (asked.startsWith(queueName(name)) ? 0 : isAwake ? 1 : 2);
    const visible = shops.all.filter(({ name }) => caller.sees(name)).sort((a, b) => rankOf(a) - rankOf(b));
    const seen = visible.slice(0, MOST_SHOPS).map(({ name }) => queueOf(name));
    void Promise.all(seen.map(refresh)).then((reached) => {
      if (reached.includes(false)) return AWAY.send(reply);
      replaceQueues(shops.all.flatMap(({ name }) => shown.get(name) ?? []));
      done();
    });
  });

  // The page asks for fonts from the internet.
  scope.addHook(
    'onSend',
    editingPages((html, url) => relativeLinks(html, url).replace(WEB_FONTS, '').replace('</head>', `${OWN_SCRIPT}$&`)),
  );
  scope.addHook('onSend', ({ routeOptions }, _reply, payload, done) => {
    done(
      null,
      routeOptions.url?.endsWith('/flow') && typeof payload === 'string' ? flowWithoutNames(payload) : payload,
    );
  });
  await scope.register(serverAdapter.registerPlugin(), { prefix: BOARD_PATH });
}
