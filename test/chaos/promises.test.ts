import { readdir } from 'node:fs/promises';
import { chaos, dir, RUN_LIMIT_MS } from './command.js';

test(
  'the promises hold through faults on every topology',
  async () => {
    // This seed deals seventeen different kinds.
    const report = await chaos('--seed 1904 --commands 30000 --faults 18').ended;
    expect(report).toMatchObject({ code: 0, findings: [], rounds: 3, faults: 18 });
    expect(report.commands).toBeGreaterThanOrEqual(30_000);
    expect(Object.keys(report.faultsByKind)).toEqual(
      expect.arrayContaining([
        'failover-to-laggard',
        'come-back-older',
        'accept-loss',
        'prune',
        'delay-network',
        'kill-postgres',
      ]),
    );
    for (const count of [
      'overHttp',
      'asPlainJobs',
      'idsPruned',
      'ordersArchived',
      'amendments',
      'payments',
      'fulfilments',
      'auctionsExtended',
      'handled',
      'handlerKills',
      'parkedAndRetried',
    ]) {
      expect(report.counts[count]).toBeGreaterThan(0);
    }
    expect(await readdir(dir)).toEqual([]);
  },
  RUN_LIMIT_MS,
);
