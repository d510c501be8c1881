import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { GenericContainer, getContainerRuntimeClient, Wait } from 'testcontainers';
import { DURABLE, newSecret, startThrowawayRedis } from '../../dist/local/redis-server.js';

const IMAGE = 'redis:7.4-alpine';
const PRELOAD = fileURLToPath(new URL('preload.cjs', import.meta.url));

/** Starts a Redis for each worker, on which each test has a shop of its own. It is never the user's. */
export default async function setUp({ maxWorkers }) {
  for (const name of Object.keys(process.env))
    if (/^(REDIS_|STOCKADE_|HOST$|PORT$)/.test(name) || /^(https?|no)_proxy$/i.test(name)) delete process.env[name];
  // Node would parse them at every start, and no test leaves this machine.
  delete process.env.NODE_EXTRA_CA_CERTS;
  process.env.NODE_ENV = 'test';
  // TypeScript's compiler, which is in Go, then collects less often.
  process.env.GOGC = '400';
  // For what one test makes and the others can use again.
  process.env.TEST_CACHE = mkdtempSync(join(tmpdir(), 'stockade-cache-'));
  process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(PRELOAD)}`;

  const start = async () => (await startContainer()) ?? (await startThrowawayRedis());
  globalThis.testServers = await Promise.all(Array.from({ length: maxWorkers }, start));
  process.env.TEST_REDIS_URLS = globalThis.testServers.map(({ url }) => url).join();
}

/** Undefined where no container engine answers. */
async function startContainer() {
  if (!(await getContainerRuntimeClient().catch(() => undefined))) return undefined;
  const password = newSecret();
  const settings = Object.entries({ ...DURABLE, requirepass: password });
  try {
    const container = await new GenericContainer(IMAGE)
      .withCommand(['redis-server', ...settings.flatMap(([name, value]) => [`--${name}`, value])])
      .withExposedPorts(6379)
      .withWaitStrategy(Wait.forLogMessage(/Ready to accept connections/))
      .start();
    const url = `redis://default:${password}@${container.getHost()}:${container.getMappedPort(6379)}`;
    return { url, stop: () => container.stop() };
  } catch (error) {
    console.warn(`\nThe container engine could not run ${IMAGE}, so tests use a local server: ${error.message}`);
    return undefined;
  }
}
