import { isIP } from 'node:net';
import type { RedisOptions } from 'ioredis';

export interface Address {
  host: string;
  port: number;
}

const CONNECT_TIMEOUT_MS = 2_000;

export const formatAddress = ({ host, port }: Address) => `${host}:${port}`;

export function addressIn(url: string): Address {
  const { hostname, port } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || 6379) };
}

/** Options that connect to one server, with the scheme and the login of `url`. */
export function serverOptions(url: string, { host, port }: Address = addressIn(url)) {
  const { username, password, protocol } = new URL(url);
  return {
    host,
    port,
    username: decodeURIComponent(username) || undefined,
    password: decodeURIComponent(password) || undefined,
    // Node sends SNI only when asked to, and an IP address is not allowed in it.
    tls: protocol === 'rediss:' ? { servername: isIP(host) ? undefined : host } : undefined,
    connectTimeout: CONNECT_TIMEOUT_MS,
    disconnectTimeout: 100,
    // A hand-off would swap the socket between a write and its WAIT.
    maintNotifications: 'disabled',
  } satisfies RedisOptions;
}
