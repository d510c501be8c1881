import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../contract/errors.js';
import type { PrivateRedis } from '../local/private-redis.js';
import { createLog } from '../server/core/log.js';
import { type Request, startServiceThread } from '../server/thread.js';
import { DataFolder } from '../settings/data-folder.js';
import { namedTarget, privateTarget } from '../settings/redis.js';
import { toSettings } from '../settings/service.js';
import { findApiKey, readStartupEnvironment, unknownSettings } from './startup.js';
import { welcome } from './welcome.js';

/** Together they stay within the ten seconds that container engines allow before they kill. */
const DRAIN_MS = 8_500;
const REDIS_STOP_MS = 1_000;

/** With a callback, a parent that has already gone is no error. */
const tellParent = (message: object) => process.send?.(message, () => undefined);

export async function serve({ local = false }: { local?: boolean }): Promise<never> {
  // The handlers stay, because under `npm start` one Ctrl-C arrives twice: from the terminal, and from npm.
  const signalled = new Promise<undefined>((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve(undefined));
  });
  const environment = await readStartupEnvironment(process.env, local);
  const log = createLog(environment.STOCKADE_LOG_LEVEL);
  for (const name of unknownSettings(process.env)) log.warn(`${name} is not a setting, and is ignored`);
  const folder = new DataFolder(environment.STOCKADE_DATA_DIR);
  const apiKey = findApiKey(environment, folder);
  const named = namedTarget(environment);

  let privateRedis: PrivateRedis | undefined;
  async function start() {
    if (!named) {
      const { keepPrivateRedis } = await import('./private-redis.js');
      privateRedis = await keepPrivateRedis(folder, (message) => log.warn(message));
    }
    const settings = toSettings(environment, named ?? privateTarget(folder), apiKey);
    const service = await startServiceThread({ settings, logLevel: environment.STOCKADE_LOG_LEVEL });
    const keyFile = environment.STOCKADE_API_KEY ? undefined : folder.apiKeyFile;
    welcome(log, { ...service, settings, keyFile, privateFolder: named ? undefined : folder });
    tellParent({ url: service.url });
    // The test kit runs this command as its child.
    process.on('message', (message: { stockade?: Request } | null) => {
      if (message?.stockade) void service.ask(message.stockade).then(tellParent);
    });
    return service;
  }

  const starting = start();
  try {
    await Promise.race([starting.then(() => signalled), signalled]);
    log.info('Stopping: finishing the work in hand');
    const drained = starting.then((service) => service.stop());
    await within(DRAIN_MS, drained, (why) => log.warn(`Could not drain (${why}). Queued commands stay queued.`));
  } finally {
    await within(REDIS_STOP_MS, privateRedis?.leave(), (why) => log.warn(`The private Redis did not stop (${why})`));
  }
  process.exit(0);
}

async function within(ms: number, work: Promise<void> | undefined, failed: (why: string) => void): Promise<void> {
  const late = sleep(ms).then(() => Promise.reject(new Error(`not done in ${ms} ms`)));
  await Promise.race([work, late]).catch((error: unknown) => failed(messageOf(error)));
}
