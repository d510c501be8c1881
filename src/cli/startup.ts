import { checkPort } from '../local/free-port.js';
import { newSecret } from '../local/redis-server.js';
import type { DataFolder } from '../settings/data-folder.js';
import { type Environment, readEnvironment, SettingsError } from '../settings/environment.js';
import { crossCheckRedis } from '../settings/redis.js';
import { type ServiceEnvironment, serviceSettings } from '../settings/service.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/i;
const SHORTEST_EXPOSED_KEY = 16;

/** Checks all that `serve` is given, and whether it can listen, so that one start names every mistake. */
export async function readStartupEnvironment(environment: Environment, local: boolean): Promise<ServiceEnvironment> {
  const listening = await listenProblems(environment);
  return readEnvironment(serviceSettings, environment, (given) => [
    ...crossCheckRedis(given),
    ...privateRedisProblems(given, local),
    ...keyProblems(given),
    ...listening,
  ]);
}

/** The key that was given, or else the folder's own, which is made on the first start. */
export function findApiKey(environment: ServiceEnvironment, folder: DataFolder): string {
  if (environment.STOCKADE_API_KEY) return environment.STOCKADE_API_KEY;
  const { HOST, STOCKADE_READ_KEY } = environment;
  const key = folder.keep(folder.apiKeyFile, newSecret());
  const problems = serviceSettings.STOCKADE_API_KEY.safeParse(key).success
    ? keyProblems({ HOST, STOCKADE_READ_KEY, STOCKADE_API_KEY: key })
    : ['it is empty or is not a key: delete it to get a new one'];
  if (problems.length > 0) throw new SettingsError(`The API key in ${folder.apiKeyFile} cannot be used`, problems);
  return key;
}

/** Likely typing mistakes. They cannot be errors: Kubernetes sets such names for any service called "stockade". */
export function unknownSettings(environment: Environment): string[] {
  const isKubernetes = (name: string) => /_(PORT|SERVICE)(_|$)/.test(name);
  return Object.keys(environment).filter(
    (name) => name.startsWith('STOCKADE_') && !(name in serviceSettings) && !isKubernetes(name),
  );
}

function privateRedisProblems(given: Environment, local: boolean): string[] {
  const named = ['REDIS_URL', 'REDIS_SENTINELS'].find((name) => given[name]);
  if (named) return local ? [`${named} cannot be set with --local, which runs a private Redis`] : [];
  return [
    given.NODE_ENV === 'production' &&
      !local &&
      'REDIS_URL is required when NODE_ENV is production; "serve --local" runs a private Redis instead',
    Number(given.STOCKADE_MIN_REPLICAS) > 0 &&
      'STOCKADE_MIN_REPLICAS needs REDIS_URL: the private Redis has no replica',
  ].filter((problem) => typeof problem === 'string');
}

function keyProblems(given: Environment): string[] {
  const exposed = !LOOPBACK.test(serviceSettings.HOST.parse(given.HOST));
  const problems = ['STOCKADE_API_KEY', 'STOCKADE_READ_KEY']
    .filter((name) => exposed && (given[name]?.length ?? Infinity) < SHORTEST_EXPOSED_KEY)
    .map((name) => `${name} must have at least ${SHORTEST_EXPOSED_KEY} characters when HOST is not loopback`);
  if (given.STOCKADE_READ_KEY && given.STOCKADE_READ_KEY === given.STOCKADE_API_KEY) {
    problems.push('STOCKADE_READ_KEY must differ from STOCKADE_API_KEY');
  }
  return problems;
}

async function listenProblems(environment: Environment): Promise<string[]> {
  const host = serviceSettings.HOST.parse(environment.HOST || undefined);
  // A malformed port is reported with the other settings, and the host can be tried on any port.
  const port = serviceSettings.PORT.safeParse(environment.PORT || undefined).data ?? 0;
  try {
    await checkPort(port, host);
    return [];
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'EADDRINUSE') return [`PORT ${port} is already in use on ${host}`];
    if (code === 'EACCES') return [`PORT ${port} needs privileges that this user lacks`];
    return [`HOST ${host} is not an address of this machine (${code})`];
  }
}
