import { createInterface } from 'node:readline';
import { addShop, listShops } from '../server/shops/listing.js';
import { removeShop } from '../server/shops/removal.js';
import { readEnvironment } from '../settings/environment.js';
import { findTarget } from '../settings/redis.js';
import { serviceSettings } from '../settings/service.js';
import { counted, print } from './output.js';
import { findStores } from './stores.js';

export interface ShopsOptions {
  json?: boolean;
  yes?: boolean;
  force?: boolean;
}

const STATES = { added: 'added', named: 'named by STOCKADE_SHOPS', removing: 'being removed' };

export async function add(name: string, { json }: ShopsOptions): Promise<void> {
  const added = await addShop(findTarget(process.env), name);
  const text = added
    ? `Added shop "${name}". Every service serves it within 2 s.`
    : `Shop "${name}" was already added.`;
  print({ json }, { name, added }, text);
}

export async function list({ json }: ShopsOptions): Promise<void> {
  const shops = await listShops(findTarget(process.env));
  if (json) return console.log(JSON.stringify({ shops }));
  const width = Math.max(...shops.map(({ name }) => name.length));
  for (const { name, state } of shops) console.log(`${name.padEnd(width)}  ${STATES[state]}`);
  console.log(`${counted(shops.length, 'shop')}.`);
}

/** Input that ends without an answer is a no. */
async function isConfirmed(name: string): Promise<boolean> {
  process.stderr.write(`This deletes shop "${name}" with all its orders, users and keys, for good. Go on? [y/N] `);
  for await (const answer of createInterface(process.stdin)) {
    process.stdin.destroy();
    return /^y(es)?$/i.test(answer.trim());
  }
  return false;
}

export async function remove(name: string, { json, yes, force }: ShopsOptions): Promise<void> {
  const target = await findStores();
  const { STOCKADE_POSTGRES_URL } = serviceSettings;
  const { STOCKADE_POSTGRES_URL: postgresUrl } = readEnvironment({ STOCKADE_POSTGRES_URL }, process.env, () => []);
  const isNamed = (await listShops(target)).some((shop) => shop.name === name && shop.state === 'named');
  const isMeant = yes || (await isConfirmed(name));
  const removed = isMeant && (await removeShop(target, name, { postgresUrl, redis: target }, force));

  if (json) console.log(JSON.stringify({ name, removed }));
  if (!removed) {
    console.error(isMeant ? `There is no shop "${name}".` : 'Nothing was removed. Answer yes, or give --yes.');
    process.exitCode = 1;
  } else if (!json) {
    const advice = isNamed ? ' A service that starts with it in STOCKADE_SHOPS makes it anew, empty.' : '';
    console.log(`Removed shop "${name}".${advice}`);
  }
}
