import { keysOf } from '../../dist/contract/names.js';
import { SHAPES } from '../../dist/tables/rejections.js';
import { eventually } from '../support/redis-node.js';

const IDS_PER_READ = 2_000;

/* Rows are decoded here by the positions of their fields, so that a fault in the shop's codecs shows. */

function resultRecord(id, stored) {
  const [, type, atMs, facts] = JSON.parse(stored);
  return { result: { id, type, status: 'accepted', ...facts }, atMs };
}

/** A common rejection is a digest, a time in base 36, the letter of its shape, and the values of its facts. */
function shortRejection(stored) {
  const [, type, reason, ...names] = SHAPES.find((shape) => shape[0] === stored[31]).split(' ');
  const values = JSON.parse(stored.slice(32));
  const facts = Object.fromEntries(names.map((name, i) => [name, values[i]]));
  return [stored.slice(0, 22), type, parseInt(stored.slice(22, 31), 36), facts, reason];
}

function rejectionRecord(id, stored) {
  const [, type, atMs, facts, reason] = stored.startsWith('[') ? JSON.parse(stored) : shortRejection(stored);
  return { result: { id, type, status: 'rejected', reason, ...facts }, atMs };
}

/** Only an order with a digest stands for the command of its id. */
function orderRecord(stored) {
  const [, state, , , , , , atMs, , , , digest] = JSON.parse(stored);
  return digest && { state, atMs };
}

/** When what is kept under each id last changed, and its order's state or else its result. */
export async function readStored(redis, shop, { entries, violations }, archive) {
  const { prefix } = keysOf(shop);
  const records = new Map();
  for (const ids = [...entries.keys()]; ids.length > 0;) {
    const some = ids.splice(0, IDS_PER_READ);
    const read = async (table) => {
      const [inRedis, archived] = [
        await redis.hmget(`${prefix}table:${table}`, some),
        await archive?.read(shop, table, some),
      ];
      return inRedis.map((stored, i) => stored ?? archived?.[i]);
    };
    const [orders, results, rejections] = await Promise.all(['orders', 'results', 'rejections'].map(read));
    some.forEach((id, i) => {
      const found = [
        orders[i] && orderRecord(orders[i]),
        results[i] && resultRecord(id, results[i]),
        rejections[i] && rejectionRecord(id, rejections[i]),
      ].filter(Boolean);
      if (found.length > 1) violations.add('decided-twice', `${id} is recorded in more than one table`);
      if (found.length > 0) records.set(id, found[0]);
    });
  }
  return records;
}

/** Like `readStored`, with a result for every id. That of an order is not stored, so `client` is asked for it. */
export async function readRecords(redis, shop, ledger, client, archive) {
  const records = await readStored(redis, shop, ledger, archive);
  async function complete([id, record]) {
    const [result] = await eventually(`the result of ${id}`, async () => [await client.result(id)]);
    if (!result) {
      ledger.violations.add('lost-result', `${id} has an order and no result`);
      return records.delete(id);
    }
    delete result.conflict;
    record.result = result;
  }
  for (const orders = [...records].filter(([, { result }]) => !result); orders.length > 0;) {
    await Promise.all(orders.splice(0, IDS_PER_READ).map(complete));
  }
  return records;
}
