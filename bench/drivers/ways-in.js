import { connect, queueName } from '../../dist/client/index.js';
import { times } from '../commands.js';
import { bullmqProducers } from './bullmq.js';
import { httpCaller } from './http.js';

const COMMANDS = '/v1/shops/main/commands';

/** The ways to call Stockade. Each gives `senders`, which resolve with a command's result. */
export const waysIn = {
  async client({ redisUrl, clients: count = 1 }) {
    const clients = await Promise.all(times(count, () => connect({ url: redisUrl })));
    return {
      senders: clients.map((client) => (command) => client.send(command)),
      close: () => Promise.all(clients.map((client) => client.close())),
    };
  },
  jobs: ({ redisUrl, ...settings }) => bullmqProducers(redisUrl, queueName('main'), settings),
  http({ url, apiKey }) {
    const { post, close } = httpCaller(url, apiKey);
    return { senders: [({ type, ...body }) => post(`${COMMANDS}/${type}`, body)], close };
  },
  httpBatches({ url, apiKey }, batchSize = 500) {
    const { post, close } = httpCaller(url, apiKey);
    const calls = [];
    async function flush() {
      const batch = calls.splice(0, batchSize);
      if (calls.length > 0) void flush();
      const { results } = await post(COMMANDS, { commands: batch.map(({ command }) => command) });
      batch.forEach(({ resolve }, i) => resolve(results[i]));
    }
    return {
      senders: [(command) => new Promise((resolve) => calls.push({ command, resolve }) === 1 && setImmediate(flush))],
      close,
    };
  },
};
