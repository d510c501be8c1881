import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { temporaryFolder } from '../e2e/support.js';
import { needing } from '../support/programs.js';

const RULES = fileURLToPath(new URL('../../docs/alerts.yml', import.meta.url));

/** Samples a minute apart, for ten minutes. */
const steady = (value) => `${value}x10`;
const turns = (before, after) => `${before} ${after}x9`;
const dies = '1 stale';

const FOLLOWER = 'kind="webhook",name="crm"';
const HEALTHY = {
  redis_up: 1,
  workers: 2,
  shop_stopped: 0,
  delivery_held: 0,
  archive_lag_seconds: 900,
  oldest_job_age_seconds: 30,
  redis_memory_bytes: 80,
  redis_max_memory_bytes: 100,
  'backlog_jobs state="failed"': 0,
  'backlog_jobs state="malformed"': 3,
  [`follower_lag_seconds ${FOLLOWER}`]: 300,
  [`follower_stopped ${FOLLOWER}`]: 0,
  [`follower_parked_events ${FOLLOWER}`]: 0,
};

/** What one process reports: all is well, but for `changes`. If `redis_up` ends, so does all else. */
function scraped(job, shop, instance, changes = {}) {
  return Object.entries(HEALTHY).map(([metric, value]) => {
    const [name, ...labels] = metric.split(' ');
    return {
      series: `stockade_${name}{${[`job="${job}",shop="${shop}",instance="${instance}"`, ...labels].join()}}`,
      values: changes.redis_up === dies ? `${value} stale` : (changes[metric] ?? steady(value)),
    };
  });
}

/** Two processes of the shop, beside another shop and another deployment's shop of the same name. */
const fleet = (first, second = first) => [
  ...scraped('live', 'main', 'a', first),
  ...scraped('live', 'main', 'b', second),
  ...scraped('live', 'other', 'c'),
  ...scraped('staging', 'main', 'd'),
];

const MAIN = 'job="live",shop="main"';
const removed = (values) => ({ series: `stockade_shop_removed{${MAIN},instance="a"}`, values });
const CRM = `${MAIN},${FOLLOWER}`;

/** The trouble begins at minute 1. Each case has its alerts, with their labels, and the minute at which they fire. */
const CASES = [
  ['all is well', fleet({}), {}],
  ['one of two processes dies', fleet({ redis_up: dies }, {}), {}],
  ['Redis has no maxmemory', fleet({ redis_max_memory_bytes: steady(0) }), {}],
  ['Redis is away for a moment', fleet({ redis_up: '1 0 1x8' }), {}],
  ["all of one shop's processes die", fleet({ redis_up: dies }), { ShopNotScraped: MAIN }, 2],
  [
    'the only process dies',
    scraped('live', 'main', 'a', { redis_up: dies }),
    { NotScraped: '', ShopNotScraped: MAIN },
    2,
  ],
  ['a shop is removed', [...fleet({ redis_up: dies }), removed(`_ ${steady(1)}`)], {}],
  [
    'a shop that was removed and added again dies',
    [...fleet({ redis_up: dies }), removed('0 stale')],
    { ShopNotScraped: MAIN },
  ],
  ['no worker is left', fleet({ workers: turns(2, 0) }), { NoWorker: MAIN }, 2],
  ['the shop stops', fleet({ shop_stopped: turns(0, 1) }), { ShopStopped: MAIN }, 1],
  ['one process cannot use Redis', fleet({ redis_up: turns(1, 0) }, {}), { RedisDown: MAIN }, 2],
  ['jobs wait', fleet({ oldest_job_age_seconds: turns(0, 31) }), { JobsWaiting: MAIN }, 2],
  ['a job fails', fleet({ 'backlog_jobs state="failed"': turns(0, 1) }), { JobsFailed: MAIN }, 2],
  ['a follower lags', fleet({ [`follower_lag_seconds ${FOLLOWER}`]: turns(0, 301) }), { FollowerLagging: CRM }, 2],
  ['the archive lags', fleet({ archive_lag_seconds: turns(0, 901) }), { ArchiveLagging: MAIN }, 2],
  ['a follower stops', fleet({ [`follower_stopped ${FOLLOWER}`]: turns(0, 1) }), { FollowerStopped: CRM }, 1],
  ['an event is parked', fleet({ [`follower_parked_events ${FOLLOWER}`]: turns(0, 1) }), { EventsParked: CRM }, 2],
  ['delivery is held', fleet({ delivery_held: turns(0, 1) }), { DeliveryHeld: MAIN }, 1],
  ['memory runs short', fleet({ redis_memory_bytes: turns(0, 81) }), { RedisMemoryHigh: MAIN }, 6],
];

test('every alert rule has a case in which it fires', () => {
  const names = parse(readFileSync(RULES, 'utf8')).groups[0].rules.map(({ alert }) => alert);
  const fired = CASES.flatMap(([, , alerts]) => Object.keys(alerts).map((name) => `Stockade${name}`));
  expect(new Set(fired)).toEqual(new Set(names));
});

needing(test, 'promtool').each(CASES.map(([when, series, alerts, minute = 2]) => [when, series, alerts, minute]))(
  'the right alerts fire, and no sooner, when %s',
  (_when, series, alerts, minute) => {
    const firing = (at, expected) => ({
      expr: 'count without (alertstate, severity) (ALERTS{alertstate="firing"})',
      eval_time: `${at}m`,
      exp_samples: Object.entries(expected).map(([name, labels]) => ({
        labels: `{alertname="Stockade${name}",${labels}}`,
        value: 1,
      })),
    });
    const checks = [firing(minute - 1, {}), firing(minute, alerts), firing(10, alerts)];
    const tests = [{ interval: '1m', input_series: series, promql_expr_test: checks }];
    const file = join(temporaryFolder(), 'test.json');
    writeFileSync(file, JSON.stringify({ rule_files: [RULES], tests }));
    const { status, stderr } = spawnSync('promtool', ['test', 'rules', file], { encoding: 'utf8' });
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  },
);
