import type { RedisOptions } from 'ioredis';

/** Where Redis is. Every topology comes down to one primary per shop, found anew on each connection. */
export interface RedisTarget {
  /** With `sentinels`, only its scheme, user, password and database count. */
  url: string;
  sentinels?: { host: string; port: number }[] | undefined;
  sentinelName?: string | undefined;
  cluster?: boolean | undefined;
  minReplicas?: number | undefined;
}

const CONNECT_TIMEOUT_MS = 2_000;

/** Where a target is, for messages. It leaves out the password. */
export function describeTarget({ url, sentinels, sentinelName }: RedisTarget): string {
  if (!sentinels) return new URL(url).host;
  return `"${sentinelName}" via ${sentinels.map(({ host, port }) => `${host}:${port}`).join(', ')}`;
}

/** Options that connect to the primary that holds a shop. */
export function primaryOptions(target: RedisTarget, shop: string): RedisOptions {
  const url = new URL(target.url);
  return {
    connectionName: `stockade:${shop}`,
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || 6379),
    username: decodeURIComponent(url.username) || undefined,
    password: decodeURIComponent(url.password) || undefined,
    db: Number(url.pathname.slice(1)),
    tls: url.protocol === 'rediss:' ? {} : undefined,
    connectTimeout: CONNECT_TIMEOUT_MS,
    sentinels: target.sentinels,
    name: target.sentinelName,
  };
}

/** Options for BullMQ's own connections, which wait out any outage and follow the primary when it moves. */
export function queueOptions(target: RedisTarget, shop: string): RedisOptions {
  return {
    ...primaryOptions(target, shop),
    maxRetriesPerRequest: null,
    retryStrategy: (attempt) => Math.min(attempt * 50, 500),
    reconnectOnError: (error) => (/^(READONLY|MOVED|UNBLOCKED)/.test(error.message) ? 2 : false),
  };
}
