import { setTimeout as sleep } from 'node:timers/promises';
import { auditShop } from '../../src/operations/audit/index.js';
import { findTarget } from '../../src/settings/redis.js';
import { until } from '../support/shop.js';
import { afterwards, clientOf, order, stock } from './rig.js';

const PAUSE_MS = 15;
const MAX_ORDERS = 50_000;

/** Buyers who keep ordering, send again after any error as a caller should, and remember what they were told. */
export async function gatherCrowd(env) {
  const client = await stock(clientOf(env));
  const results = new Map();
  const enqueued = [];
  const errors = [];
  let serial = 0;
  let state = 'buying';
  afterwards(() => (state = 'gone'));

  async function insist(call) {
    while (state !== 'gone') {
      try {
        return await call();
      } catch (error) {
        errors.push(error);
        await sleep(20);
      }
    }
  }

  async function buyer(buy) {
    while (state === 'buying' && serial < MAX_ORDERS) {
      await buy(order(`o${serial++}`));
      await sleep(PAUSE_MS);
    }
  }

  const send = async (command) => results.set(command.id, await insist(() => client.send(command)));
  const enqueue = async (command) => enqueued.push((await insist(() => client.enqueue(command)))?.id);
  const buyers = [send, send, send, send, enqueue].map(buyer);

  const crowd = {
    client,
    errors,

    /** Waits until some more orders have been answered. */
    async progress() {
      const [sent, queued] = [results.size, enqueued.length];
      await until(() => results.size >= sent + 20 && enqueued.length >= queued + 2);
    },

    /** Stops, and checks that every order was sold once and that nothing anyone was told has changed. */
    async verify() {
      await crowd.progress();
      state = 'leaving';
      await Promise.all(buyers);
      const recorded = await Promise.all([...results.keys()].map((id) => insist(() => client.result(id))));
      const told = [...results.values()].map((result) => ({ ...result, replayed: undefined }));
      expect([...results.values()].filter(({ status }) => status !== 'accepted')).toEqual([]);
      expect(recorded).toEqual(told);
      for (const id of enqueued) await until(() => insist(() => client.result(id)));
      expect(await client.sale('gpu')).toMatchObject({ sold: serial });
      expect((await auditShop(findTarget(env), client.shop)).problems).toEqual([]);
    },
  };
  await crowd.progress();
  return crowd;
}
