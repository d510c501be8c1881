// What the service's thread runs. It says where it listens, and then answers each request once it is done.
import { on } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../contract/errors.js';
import type { Settings } from '../settings/service.js';
import { createLog } from './core/log.js';
import { SETTINGS } from './core/tokens.js';
import { flushTraces, startTracing } from './core/tracing.js';
import { startApp } from './start.js';
import type { Answer, Request, Started, ThreadData } from './thread.js';
import type { ShopWorker } from './worker/shop-worker.js';

const { settings, logLevel } = workerData as ThreadData;
const parent = parentPort!;

const log = createLog(logLevel);
await startTracing(log);
let app = await startApp(settings, log);
let closing: Promise<void> | undefined;
const url = await app.getUrl();

async function withWorkers(use: (worker: ShopWorker) => Promise<void>): Promise<void> {
  if (settings.role !== 'api') await app.get((await import('./worker/worker.module.js')).Workers).withEach(use);
}
const close = () => (closing ??= app.close());

const requests: Record<Request | 'stop', () => Promise<unknown>> = {
  'catch-up': () => withWorkers((worker) => worker.catchUp()),
  sweep: () => withWorkers((worker) => worker.sweep()),
  close,
  async reopen() {
    // A copy, because what a service has told Redis is remembered by its target.
    app = await startApp({ ...structuredClone(settings), port: Number(new URL(url).port) }, log);
    closing = undefined;
  },
  stop: () => close().then(() => flushTraces(log)),
};

const plugins = app.get<Settings>(SETTINGS).plugins.map(({ name, version }) => `${name} (version ${version})`);
parent.postMessage({ url, plugins } satisfies Started);
for await (const [request] of on(parent, 'message') as AsyncIterable<[Request | 'stop']>) {
  const answer: Answer = {};
  await requests[request]().catch((error: unknown) => (answer.error = messageOf(error)));
  parent.postMessage(answer);
}
