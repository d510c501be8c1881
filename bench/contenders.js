import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { auditShop } from '../dist/audit/index.js';
import { connect, queueName } from '../dist/client/index.js';
import { scriptPerCommand } from './baseline/script.js';
import { BASELINE_QUEUE, key, writeSetUp } from './baseline/state.js';
import { bullmqProducer } from './drivers/bullmq.js';
import { httpPoster } from './drivers/http.js';
import { MAIN } from './stage.js';

const BASELINE_WORKER = fileURLToPath(new URL('baseline/worker.js', import.meta.url));
const COMMANDS = '/v1/shops/main/commands';

/** The ways to call Stockade. Each gives a `send` that resolves with the result. */
const waysIn = {
  client: ({ client }) => ({ send: (command) => client.send(command) }),
  jobs: ({ stage }) => bullmqProducer(stage.url, queueName('main')),
  removedJobs: ({ stage }) => bullmqProducer(stage.url, queueName('main'), { removeOnComplete: true }),
  http({ stage, url }) {
    const { post, close } = httpPoster(url, stage.apiKey);
    return { send: ({ type, ...body }) => post(`${COMMANDS}/${type}`, body), close };
  },
  httpBatches({ stage, url }, batchSize = 500) {
    const { post, close } = httpPoster(url, stage.apiKey);
    const calls = [];
    async function flush() {
      const batch = calls.splice(0, batchSize);
      if (calls.length > 0) void flush();
      const { results } = await post(COMMANDS, { commands: batch.map(({ command }) => command) });
      batch.forEach(({ resolve }, i) => resolve(results[i]));
    }
    return {
      send: (command) => new Promise((resolve) => calls.push({ command, resolve }) === 1 && setImmediate(flush)),
      close,
    };
  },
};

/** `stockade serve` with its default settings, once for each strategy given. */
async function stockade(stage, { strategies = ['script'], via = 'client' }) {
  const services = await Promise.all(
    strategies.map((strategy) => stage.start(MAIN, ['serve'], { PORT: '0', STOCKADE_STRATEGY: strategy })),
  );
  const client = await connect({ url: stage.url, timeoutMs: 120_000 });
  const way = await waysIn[via]({ stage, client, url: services[0].url });
  return {
    client,
    send: way.send,
    /** Commands of one type may overlap; those of the next type wait for them. */
    async setUp(commands) {
      for (let from = 0; from < commands.length;) {
        const { type } = commands[from];
        const wave = commands.slice(from, from + (type === 'add-codes' ? 8 : 8_000));
        const other = wave.findIndex((command) => command.type !== type);
        const results = await Promise.all(
          wave.slice(0, other < 0 ? undefined : other).map((command) => client.send(command)),
        );
        assert.equal(
          results.find((result) => result.status !== 'accepted'),
          undefined,
        );
        from += results.length;
      }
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
      await way.close?.();
      await client.close();
      const report = await auditShop({ url: stage.url }, 'main');
      assert.ok(report.ok, `The audit failed: ${JSON.stringify(report.problems)}`);
    },
  };
}

function baseline(stage, { send, close }) {
  let retries = 0;
  return {
    send,
    setUp: (commands) => writeSetUp(stage.redis, commands),
    count: (result) => (retries += result.retries ?? 0),
    retries: async () => retries,
    async verify() {
      await close();
      assert.ok((await stage.redis.xlen(key.journal)) > 0, 'The baseline journalled nothing');
    },
  };
}

export const contenders = {
  stockade,

  /** Baseline (a) with the `script` technique: one BullMQ job per command. */
  async jobPerCommand(stage, settings) {
    await stage.start(BASELINE_WORKER, [JSON.stringify({ url: stage.url, ...settings })]);
    return baseline(stage, await bullmqProducer(stage.url, BASELINE_QUEUE));
  },

  /** Baseline (b). */
  async noQueue(stage) {
    const redis = new Redis(stage.url, { enableAutoPipelining: true });
    return baseline(stage, { send: scriptPerCommand(redis), close: () => redis.disconnect() });
  },
};
