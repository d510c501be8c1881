import { installServer } from './system-package.js';

/** Gets a Redis server from the system's package manager if there is none. One that is too old is left alone. */
export async function ensureRedisServer() {
  const { installedServers, serverProgram } = await import('../dist/local/installed.js');
  if (installedServers().length === 0) installServer('Redis', { apt: 'redis-server', brew: 'redis' });
  // Throws, with the command to run by hand, if there is still none that will do.
  serverProgram();
}
