import { constants } from 'node:os';
import type { StrategyName } from '../contract/names.js';
import { startTestService, type TestService } from '../local/test-service.js';
import { auditShop } from '../operations/audit/index.js';
import { type DropSize, runDrop } from './demo/drop.js';
import { runMarket } from './demo/market.js';
import { runWaitingList } from './demo/waiting.js';
import { counted, print, type ShowProgress, withProgress } from './output.js';

export interface DemoOptions extends DropSize {
  strategy: StrategyName;
  json?: boolean;
}

export async function demo(options: DemoOptions): Promise<void> {
  // The test service stops and deletes its data when this process ends, however it ends.
  process.once('SIGINT', () => process.exit(128 + constants.signals.SIGINT));

  console.error('Starting a throwaway Redis and service...');
  const service = await startTestService({ strategy: options.strategy });
  console.error(`Racing ${counted(options.buyers, 'buyer')} for ${counted(options.units, 'unit')}...`);
  const report = await withProgress((show) => perform(service, options, show)).finally(service.stop);
  print(options, report, describe(report));
  process.exitCode = report.ok ? 0 : 1;
}

async function perform({ client, redisUrl }: TestService, size: DropSize, onProgress: ShowProgress) {
  const first = await runDrop(client, size, (...state) => onProgress('Drop', ...state));
  const second = await runMarket(client, (...state) => onProgress('Market', ...state));
  const third = await runWaitingList(client);
  const audit = await auditShop({ url: redisUrl }, client.shop, { onProgress });
  const checks = [
    ...first.checks,
    ...second.checks,
    ...third.checks,
    {
      claim: `The audit of the stored shop and its ${counted(audit.checked.events, 'event')} found nothing wrong`,
      holds: audit.ok,
    },
  ];
  return {
    ok: checks.every(({ holds }) => holds),
    drop: first.drop,
    market: second.market,
    show: third.show,
    checks,
    audit,
  };
}

function describe({ drop, market, show, checks, audit }: Awaited<ReturnType<typeof perform>>): string {
  const n = (count: number) => count.toLocaleString('en');
  return [
    '',
    `Drop    ${n(drop.sold)} of ${counted(drop.units, 'unit')} sold, ${counted(drop.soldOut, 'buyer')} turned away`,
    `Rate    ${n(drop.ordersPerSecond)} orders a second, from send to result (${(drop.elapsedMs / 1000).toFixed(1)} s)`,
    `Market  ${n(market.sold)} of ${n(market.listings)} listings sold, after ${n(market.bids)} attempts by ${n(market.traders)} traders`,
    `Return  ${n(show.seats)} seats sold and ${counted(show.waiting, 'order')} waiting; seat ${show.returned} came back, and ${show.served ? 'is now held for one of them' : 'reached none of them'}`,
    '',
    ...checks.map(({ claim, holds }) => `${holds ? '✓' : '✗ FAILED:'} ${claim}`),
    ...audit.problems.map(({ invariant, message }) => `    ${invariant}: ${message}`),
  ].join('\n');
}
