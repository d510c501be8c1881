import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { auditShop } from '../dist/operations/audit/index.js';
import { connect } from '../dist/client/index.js';
import { checkBooks } from './baseline/books.js';
import { leanOrder, leanStore } from './baseline/lean.js';
import { functionPerCommand } from './baseline/postgres.js';
import { scriptPerCommand } from './baseline/script.js';
import { BASELINE_QUEUE, redisStore } from './baseline/state.js';
import { bullmqProducers } from './drivers/bullmq.js';
import { waysIn } from './drivers/ways-in.js';
import { assertAccepted, IN_FLIGHT, runTasks } from './load.js';

const BASELINE_PROCESS = fileURLToPath(new URL('baseline/process.js', import.meta.url));
/** The young generation that Stockade gives itself. */
const BASELINE_FLAGS = ['--max-semi-space-size=64'];

/** `stockade serve` with its default settings, once for each strategy given. */
async function stockade(stage, settings) {
  const { strategies = ['script'], via = 'client', env } = settings;
  const serve = (ports = []) =>
    Promise.all(
      strategies.map((strategy, i) => stage.serve({ STOCKADE_STRATEGY: strategy, PORT: ports[i] ?? '0', ...env })),
    );
  let services = await serve();
  const client = await connect({ url: stage.direct, timeoutMs: 120_000 });
  const way = await waysIn[via]({ ...settings, redisUrl: stage.url, url: services[0].url, apiKey: stage.apiKey });
  return {
    client,
    service: services[0],
    senders: way.senders,
    send: way.senders[0],
    stalled: () => stage.output().split('A job stalled').length - 1,
    /** Commands of one type may overlap; those of the next type wait for them. */
    async setUp(commands) {
      for (let from = 0, to = 0; from < commands.length; from = to) {
        const { type, codes, seats } = commands[from];
        while (commands[to]?.type === type) to++;
        const send = (_, i) => client.send(commands[i]).then((result) => (assertAccepted(result), result));
        await runTasks(send, undefined, from, to, Math.min(to - from, (codes ?? seats) ? 8 : IN_FLIGHT));
      }
    },
    /** New workers, which have seen none of the set-up. They listen where the old ones did. */
    async restart() {
      await Promise.all(services.map((service) => service.stop()));
      services = await serve(services.map(({ url }) => new URL(url).port));
    },
    async retries() {
      const headers = { authorization: `Bearer ${stage.apiKey}` };
      const pages = await Promise.all(
        services.map(async ({ url }) => (await fetch(`${url}/metrics`, { headers })).text()),
      );
      return [...pages.join('').matchAll(/^stockade_conflicts_total\S* (\d+)/gm)].reduce(
        (sum, [, n]) => sum + Number(n),
        0,
      );
    },
    async verify() {
      await way.close();
      await client.close();
      if (settings.audits === false) return;
      const report = await auditShop({ url: stage.direct }, 'main');
      assert.ok(report.ok, `The audit failed: ${JSON.stringify(report.problems)}`);
    },
  };
}

function baseline(store, { senders, close }) {
  let [setUp, sent, retries] = [[], 0, 0];
  const counted = senders.map((send) => (command) => {
    sent++;
    return send(command);
  });
  return {
    senders: counted,
    send: counted[0],
    setUp: (commands) => store.write((setUp = commands)),
    count: (result) => (retries += result.retries ?? 0),
    retries: async () => retries,
    async verify() {
      await checkBooks(store, setUp, sent);
      await close();
    },
  };
}

function withoutQueue(stage, storeOn, senderOn) {
  const redis = new Redis(stage.url, { enableAutoPipelining: true });
  return baseline(storeOn(stage.redis), { senders: [senderOn(redis)], close: () => redis.disconnect() });
}

export const contenders = {
  stockade,

  /** Baseline (a) with the `script` technique: one BullMQ job per command. Over HTTP, its server adds the jobs. */
  async jobPerCommand(stage, settings) {
    const start = (roles) =>
      stage.start(BASELINE_PROCESS, [JSON.stringify({ url: stage.url, ...settings, roles })], {
        nodeFlags: BASELINE_FLAGS,
      });
    if (settings.via !== 'http') {
      await start(['worker']);
      return baseline(redisStore(stage.redis), await bullmqProducers(stage.url, BASELINE_QUEUE, settings));
    }
    const [{ url }] = await Promise.all((settings.oneProcess ? [['api', 'worker']] : [['api'], ['worker']]).map(start));
    return baseline(redisStore(stage.redis), waysIn.http({ url, apiKey: stage.apiKey }));
  },

  /** Baseline (b). */
  noQueue: (stage) => withoutQueue(stage, redisStore, scriptPerCommand),

  /** The lean (b), for the hot sale alone. */
  lean: (stage) => withoutQueue(stage, leanStore, leanOrder),

  /** Baseline (c). */
  async storedFunction(_stage, settings) {
    const postgres = await functionPerCommand(settings);
    return baseline(postgres, postgres);
  },
};
