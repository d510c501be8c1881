import { once } from 'node:events';
import { createLog } from '../service/log.js';
import { startService } from '../service/start.js';
import { findTarget } from '../settings/redis.js';
import { readServiceEnvironment, toSettings } from '../settings/service.js';

export async function serve(): Promise<void> {
  const environment = readServiceEnvironment(process.env);
  const log = createLog(environment.STOCKADE_LOG_LEVEL);
  const settings = toSettings(
    environment,
    findTarget(process.env),
    environment.STOCKADE_API_KEY ?? crypto.randomUUID(),
  );
  const service = await startService(settings, log);
  process.send?.({ url: service.url });
  await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  await service.stop();
  process.exit(0);
}
