// Does whatever a checkout still needs before it can run: dependencies, the build and a Redis server.
//   --dev         the tools for tests and benchmarks too, with a PostgreSQL server
//   --serve       no Redis server if the settings name one
//   --build-only  nothing but an up-to-date dist/
//   --force       build even if dist/ is up to date
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build, isBuilt } from './build.js';
import { ensurePostgresServer } from './postgres-server.js';
import { ensureRedisServer } from './redis-server.js';
import { run, say } from './run.js';

const asked = (flag) => process.argv.includes(flag);
const packagesIn = (lockFile) => (existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, 'utf8')).packages : {});

function checkNode() {
  const needed = JSON.parse(readFileSync('package.json', 'utf8')).engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(needed, 'en', { numeric: true }) < 0) {
    throw new Error(`Stockade needs Node ${needed} or later, and this is ${process.versions.node}`);
  }
}

function ensureDependencies(withTools) {
  // npm writes this record last, so an interrupted install does not count.
  const installed = packagesIn('node_modules/.package-lock.json');
  const lacking = Object.entries(packagesIn('package-lock.json')).some(
    ([path, { version, dev, optional, devOptional }]) =>
      path && !optional && !devOptional && (withTools || !dev) && installed[path]?.version !== version,
  );
  if (!lacking) return;
  say('Installing dependencies with "npm ci"');
  // No dependency needs its install script. Some ask for Node 22 and run on 20, so warnings would only alarm.
  // An outer npm passes its own flags down, and `npm install --global <git URL>` must not make this one global.
  run(
    'npm',
    'ci',
    '--include=dev',
    '--ignore-scripts',
    '--global=false',
    '--loglevel=error',
    '--no-audit',
    '--no-fund',
  );
}

try {
  process.chdir(fileURLToPath(new URL('..', import.meta.url)));
  checkNode();
  const mustBuild = asked('--force') || !isBuilt();
  if (mustBuild || !asked('--build-only')) ensureDependencies(mustBuild || asked('--dev'));
  if (mustBuild) await build();
  const hasOwnRedis = asked('--serve') && (process.env.REDIS_URL || process.env.REDIS_SENTINELS);
  if (!asked('--build-only') && !hasOwnRedis) await ensureRedisServer();
  if (asked('--dev')) ensurePostgresServer();
} catch (error) {
  say(error.message);
  process.exitCode = 2;
}
