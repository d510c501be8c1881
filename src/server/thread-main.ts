// What the service's thread runs. It says where it listens, and later that it has stopped.
import { once } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { createLog } from './core/log.js';
import { flushTraces, startTracing } from './core/tracing.js';
import { startApp } from './start.js';
import type { ThreadData } from './thread.js';

const { settings, logLevel } = workerData as ThreadData;
const parent = parentPort!;

const log = createLog(logLevel);
await startTracing(log);
const app = await startApp(settings, log);
parent.postMessage(await app.getUrl());
await once(parent, 'message');
await app.close();
await flushTraces(log);
parent.postMessage('stopped');
