import { KEY_SCOPES, type KeyScope } from '../contract/declare.js';
import { messageOf } from '../contract/errors.js';
import { explain, id } from '../contract/values.js';
import type { Connection } from '../redis/connection.js';
import { inPlainWords } from '../redis/pressure.js';
import { findTarget } from '../settings/redis.js';
import { createKey, MOST_KEYS, readKeys, revokeKey } from '../store/api-keys.js';
import { withServedShop } from '../store/format.js';
import type { ShopFlags } from './options.js';
import { counted } from './output.js';

function checkName(name: string): void {
  const { error } = id.safeParse(name);
  if (error) throw new Error(`a key's name ${explain(error)}`);
}

function scopesIn(text: string): KeyScope[] {
  const given = text.split(',').map((scope) => scope.trim());
  const unknown = given.find((scope) => !KEY_SCOPES.includes(scope as KeyScope));
  if (unknown !== undefined) throw new Error(`${JSON.stringify(unknown)} is not a scope: use ${KEY_SCOPES.join(', ')}`);
  return KEY_SCOPES.filter((scope) => given.includes(scope));
}

function refuse(why: string): void {
  console.error(why);
  process.exitCode = 1;
}

/** Resolves only once a failover could not take the change back. */
function durably<T>(shop: string, ifNot: string, change: (redis: Connection) => Promise<T>): Promise<T> {
  return withServedShop(findTarget(process.env), shop, async (redis, session) => {
    const outcome = await change(redis);
    await session.fenced().catch((error: unknown) => {
      throw new Error(`${inPlainWords(messageOf(error))}. A failover could undo this: ${ifNot}`);
    });
    return outcome;
  });
}

export async function create(name: string, { shop, json, ...options }: ShopFlags & { scopes: string }) {
  checkName(name);
  const scopes = scopesIn(options.scopes);
  const made = await durably(shop, 'revoke the key, and create it again', (redis) =>
    createKey(redis, shop, name, scopes),
  );
  if (made === 'exists')
    return refuse(`Shop "${shop}" already has a key ${JSON.stringify(name)}. Choose another name, or revoke it.`);
  if (made === 'full') return refuse(`Shop "${shop}" has ${counted(MOST_KEYS, 'key')}, which is the most. Revoke one.`);
  if (json) return console.log(JSON.stringify({ name, key: made.key }));
  console.error(`The key ${JSON.stringify(name)} has ${scopes.join(', ')} in shop "${shop}". It is shown only now:`);
  console.log(made.key);
}

export async function list({ shop, json }: ShopFlags) {
  const stored = await withServedShop(findTarget(process.env), shop, (redis) => readKeys(redis, shop));
  const keys = stored.map(({ name, scopes, createdAt, ending }) => ({ name, scopes, createdAt, ending }));
  if (json) return console.log(JSON.stringify({ shop, keys }));
  const width = Math.max(...keys.map(({ name }) => name.length));
  for (const { name, scopes, createdAt, ending } of keys) {
    console.log(`${name.padEnd(width)}  ...${ending}  ${createdAt}  ${scopes.join(',')}`);
  }
  console.log(`Shop "${shop}" has ${counted(keys.length, 'key')}.`);
}

export async function revoke(name: string, { shop, json }: ShopFlags) {
  checkName(name);
  const revoked = await durably(shop, 'revoke it again once the replicas are back', (redis) =>
    revokeKey(redis, shop, name),
  );
  if (!revoked) refuse(`Shop "${shop}" has no key ${JSON.stringify(name)}.`);
  if (json) console.log(JSON.stringify({ shop, name, revoked }));
  else if (revoked) console.log(`Revoked ${JSON.stringify(name)}. Every service refuses it within 2 s.`);
}
