// Orders in the hot sale of some shops, with so many in flight in each. It answers with their rates since it was last asked.
import { connect } from '../dist/client/index.js';
import { assertAccepted, runTasks } from './load.js';
import { workloads } from './workloads.js';

const [inFlight, ...shops] = process.argv.slice(2);
const counts = shops.map(() => 0);
let since = performance.now();

process.on('disconnect', () => process.exit());
process.on('message', () => {
  const seconds = (performance.now() - since) / 1000;
  process.send({ rates: counts.map((count) => count / seconds) });
  counts.fill(0);
  since = performance.now();
});

for (const [i, shop] of shops.entries()) {
  const client = await connect({ shop });
  for (const command of workloads.hot.setUp()) assertAccepted(await client.send(command));
  const send = (command) => (counts[i]++, client.send(command));
  void runTasks(workloads.hot.task, send, 0, Infinity, Number(inFlight));
}
process.send({});
