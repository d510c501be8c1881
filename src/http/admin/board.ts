import { createBullBoard } from '@bull-board/api';
import { FastifyAdapter } from '@bull-board/fastify';
import type { FastifyInstance } from 'fastify';
import type { Settings } from '../../settings/service.js';
import { pageHeaders } from '../page-headers.js';
import { Problem } from '../problem.js';
import { BoardQueue } from './board-queue.js';

const PATH = '/admin/queues';
const READ_ONLY = new Problem('method_not_allowed', 'The board is read-only');
const AWAY = new Problem('unavailable', 'Redis cannot be reached');
const WEB_FONTS = /<link href="https:[^>]*>/g;

const uiConfig = {
  boardTitle: 'Stockade',
  boardLogo: { path: '/admin/icon.svg' },
  favIcon: { default: '/admin/icon.svg', alternative: '/admin/icon.svg' },
  miscLinks: [{ text: 'Live page', url: '/admin' }],
  hideDocsLink: true,
  // These two would show Redis's port and system, and the addresses of its clients.
  hideRedisDetails: true,
  showWorkers: false,
};

/** Mounts Bull Board in a scope of its own, whose parent has checked the key. */
export async function board(scope: FastifyInstance, { redis, shops }: Settings): Promise<void> {
  const serverAdapter = new FastifyAdapter().setBasePath(PATH);
  const { setQueues } = createBullBoard({ queues: [], serverAdapter, options: { uiConfig } });
  // The board's own handler repeats the error, and a JSON error quotes the job's data.
  serverAdapter.setErrorHandler(({ statusCode = 500 }: Error & { statusCode?: number }) => ({
    status: statusCode as 500,
    body: { error: { key: 'ERRORS.INTERNAL_SERVER_ERROR' } },
  }));

  // Most processes are never asked for the board, so it connects on first use.
  let queues: BoardQueue[] | undefined;
  scope.addHook('onClose', () => queues?.forEach((queue) => queue.close()));

  const headers = pageHeaders({ inlineStyles: true });
  scope.addHook('onRequest', ({ method, routeOptions }, reply, done) => {
    reply.headers(headers);
    if (method !== 'GET' && method !== 'HEAD') return READ_ONLY.send(reply.header('allow', 'GET, HEAD'));
    if (!routeOptions.url?.startsWith(`${PATH}/api/`)) return done();
    if (!queues) setQueues((queues = shops.map((shop) => new BoardQueue(redis, shop))));
    void Promise.all(queues.map((queue) => queue.isAway())).then((away) =>
      away.includes(true) ? AWAY.send(reply) : done(),
    );
  });

  // The page asks for fonts from the internet.
  scope.addHook('onSend', async (_request, reply, payload) => {
    const isPage = typeof payload === 'string' && String(reply.getHeader('content-type')).startsWith('text/html');
    return isPage ? payload.replace(WEB_FONTS, '') : payload;
  });
  await scope.register(serverAdapter.registerPlugin(), { prefix: PATH });
}
