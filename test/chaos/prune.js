import { eventually } from '../support/redis-node.js';
import { readRecords, readStored } from './records.js';

const SENT_AGAIN = 300;

/**
 * Prunes a busy shop up to the last event that its follower has read, and sends old ids again. The checks need
 * what is deleted, so the ledger takes a copy first.
 */
export async function prune({ shop, primary, target, stockade, random }) {
  const { ledger, onlooker, reader, violations } = target;
  const now = Date.now();
  await eventually('the follower to catch up', () => onlooker.reachedMs > now);
  const beforeMs = onlooker.reachedMs;
  const read = () => primary.using((redis) => readRecords(redis, shop, ledger, reader));
  const old = await target.withoutReusingIds(async () => ledger.expectPrune(beforeMs, await read()));

  // An outage stops a prune, which is then safe to run again.
  const before = new Date(beforeMs).toISOString();
  const report = await eventually('a prune', () =>
    stockade('prune', '--unfulfilled', '--shop', shop, '--before', before),
  );
  const left = await primary.using((redis) => readStored(redis, shop, ledger));
  const gone = old.filter(({ command }) => !left.has(command.id));
  if (report.damaged > 0 || gone.length === 0) return violations.add('bad-prune', before, report);
  target.sendAgain(Array.from({ length: SENT_AGAIN }, () => random.pick(gone)));
}
