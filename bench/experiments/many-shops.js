import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { connect, queueName } from '../../dist/client/index.js';
import { keysOf } from '../../dist/contract/names.js';
import { readInfo } from '../../dist/redis/info.js';
import { addShop } from '../../dist/server/shops/listing.js';
import { order, randomId, times } from '../commands.js';
import { bullmqProducers } from '../drivers/bullmq.js';
import { httpCaller } from '../drivers/http.js';
import { assertAccepted, median, runTasks, summaryOf, timeMs } from '../load.js';
import { workloads } from '../workloads.js';

const RUSH = fileURLToPath(new URL('../rush.js', import.meta.url));

/** A service gives back the memory of a burst some seconds after it. */
const SETTLE_MS = 3_000;

const newUser = () => ({ type: 'create-user', id: randomId(), userId: randomId() });
const connections = async (redis) => Number((await readInfo(redis, 'clients')).connected_clients);
const megabytes = (pid, field) =>
  (new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] * 1024) / 1e6;

async function addShops({ direct }, count) {
  const names = times(count, (i) => `seller-${i}`);
  await runTasks((_, i) => addShop({ url: direct }, names[i]).then(() => ({})), undefined, 0, count, 16);
  return names;
}

/** Resolves once no process has a connection to any of the shops that `addShops` made. */
async function untilAsleep(redis) {
  for (let quiet = 0; quiet < 4; await sleep(250))
    quiet = /name=stockade:seller/.test(await redis.client('LIST')) ? 0 : quiet + 1;
}

/** One service of many shops: its start, a command to every shop at once, the calm after that, and a shop's waking. */
export async function idleShops(stage, { service: first }, { shops = 1_000, seconds = 15, samples = 20 }) {
  const { redis, apiKey, url: redisUrl } = stage;
  await first.stop();
  const names = await addShops(stage, shops);
  await sleep(500);
  const others = await connections(redis);
  let service;
  const startMs = await timeMs(async () => (service = await stage.serve()));
  const get = async (path) =>
    (await fetch(service.url + path, { headers: { authorization: `Bearer ${apiKey}` } })).text();
  const http = httpCaller(service.url, apiKey);
  const post = (shop, { type, ...body }) => http.post(`/v1/shops/${shop}/commands/${type}`, body);

  let peakConnections = 0;
  const counting = setInterval(
    async () => (peakConnections = Math.max(peakConnections, await connections(redis))),
    100,
  );
  const burstMs = await timeMs(() =>
    Promise.all(names.map(async (shop) => assertAccepted(await post(shop, newUser())))),
  );
  await untilAsleep(redis);
  clearInterval(counting);
  await sleep(SETTLE_MS);
  // The first of each reads every shop that has changed.
  await Promise.all(['/metrics', '/readyz'].map(get));
  await untilAsleep(redis);

  await redis.config('RESETSTAT');
  const [metrics] = await Promise.all([get('/metrics'), get('/readyz'), sleep(1_000)]);
  const idleConnections = (await connections(redis)) - others;
  await sleep((seconds - 1) * 1000);
  const rate = Number((await readInfo(redis, 'stats')).total_commands_processed) / seconds;
  const [idleMB, peakMB] = ['VmRSS', 'VmHWM'].map((field) => megabytes(service.pid, field));

  const ways = {
    async client(shop) {
      const client = await connect({ url: redisUrl, shop });
      return { send: (command) => client.send(command), close: () => client.close() };
    },
    http: (shop) => ({ send: (command) => post(shop, command), close() {} }),
    async jobs(shop) {
      const { senders, close } = await bullmqProducers(redisUrl, queueName(shop), { inBulk: false });
      return { send: senders[0], close };
    },
  };
  const firstCommand = {};
  for (const [way, open] of Object.entries(ways)) {
    const waits = [];
    for (const shop of names.splice(0, samples)) {
      const { send, close } = await open(shop);
      await sleep(100);
      waits.push(await timeMs(async () => assertAccepted(await send(newUser()))));
      await close();
    }
    firstCommand[way] = { medianMs: median(waits), worstMs: Math.max(...waits) };
  }
  http.close();
  const burst = { burstMs, peakConnections: peakConnections - others, peakMB };
  return { startMs, ...burst, idleMB, idleConnections, rate, metricsBytes: Buffer.byteLength(metrics), firstCommand };
}

/** Four busy shops on one worker, and then a second worker starts. */
export async function spreading(stage, _contender, { shops = 4 }) {
  const names = await addShops(stage, shops);
  const callers = await stage.start(RUSH, [500, ...names]);
  const leaders = () => stage.redis.mget(names.map((name) => keysOf(name).lead));
  await sleep(2_000);
  await callers.ask();
  await sleep(2_000);
  const [{ rates }, before] = await Promise.all([callers.ask(), leaders()]);
  const moved = async () => (await leaders()).filter((leader, i) => leader !== before[i]).length;

  await stage.serve();
  const shareMs = await timeMs(async () => {
    while ((await moved()) < shops / 2) await sleep(20);
  });
  await sleep(4_000);
  const taken = await moved();
  await callers.stop();
  return { shops, taken, shareMs, slowestRate: Math.min(...rates), fastestRate: Math.max(...rates) };
}

/** A shop that gets an order every 20 ms, alone and then beside one that takes all that its worker can do. */
export async function quietShop(stage, { send, setUp }, { orders = 150 }) {
  await setUp(workloads.hot.setUp());
  async function trickle() {
    const waits = [];
    for (; waits.length < orders; await sleep(20))
      waits.push(await timeMs(async () => assertAccepted(await send(order(randomId())))));
    return summaryOf(waits);
  }
  const alone = await trickle();
  const callers = await stage.start(RUSH, [4_000, ...(await addShops(stage, 1))]);
  const rateOver = async (work) => (await callers.ask(), await work(), (await callers.ask()).rates[0]);
  await sleep(2_500);
  const busyAloneRate = await rateOver(() => sleep(2_500));
  let beside;
  const busyRate = await rateOver(async () => (beside = await trickle()));
  await callers.stop();
  return { alone, beside, busyAloneRate, busyRate };
}
