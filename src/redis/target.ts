import { connect, Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { AbstractConnector, type RedisOptions } from 'ioredis';
import type { ArchiveSource } from '../contract/archive.js';
import {
  type Access,
  type Address,
  addressIn,
  type Deployment,
  DISCONNECT_TIMEOUT_MS,
  formatAddress,
  serverOptions,
} from './address.js';
import { isPassing } from './errors.js';
import { Topology } from './topology.js';

/** Where Redis is. Every topology comes down to one primary per shop, found anew on each connection. */
export interface RedisTarget extends Deployment {
  minReplicas?: number | undefined;
  /** Where a private Redis must have its files. A copy of a data folder has the original's address. */
  dataDir?: string | undefined;
  /** Only a service sets it. Everyone else learns it from Redis. */
  queuePrefix?: string | undefined;
  /** What has left this Redis. A process without it asks a service. */
  archive?: ArchiveSource | undefined;
}

/** Longer than BullMQ ever blocks. */
const QUEUE_SILENCE_MS = 12_000;

/** Where a target is, for messages. It leaves out the password. */
export function describeTarget({ url, sentinels, sentinelName }: RedisTarget): string {
  return sentinels ? `"${sentinelName}" via ${sentinels.map(formatAddress).join(', ')}` : new URL(url).host;
}

/**
 * Makes a plain ioredis connection look for a shop's primary, and read its certificates, each time that it connects.
 */
function connectorTo(
  topology: Topology | undefined,
  access: Access,
  shop: string,
  onDial?: (primary: Address) => void,
): RedisOptions['Connector'] {
  return class extends AbstractConnector {
    constructor() {
      super(DISCONNECT_TIMEOUT_MS);
    }

    async connect(): Promise<Socket> {
      this.connecting = true;
      this.firstError = undefined;
      const dial = (primary: Address) => this.dial(primary);
      try {
        this.stream = topology ? await topology.connect(shop, dial) : dial(addressIn(access.url));
      } catch (error) {
        // ioredis gives up for good on a connector that rejects, but retries after a socket that has failed.
        this.firstError = error as Error;
        this.stream = new Socket().destroy();
      }
      return this.stream;
    }

    private dial(primary: Address): Socket {
      if (!this.connecting) throw new Error('Connection is closed.');
      onDial?.(primary);
      const { host, port, tls } = serverOptions(access, primary);
      const socket = tls ? connectTls({ host, port, ...tls }) : connect({ host, port });
      return socket.on('error', (error: Error) => (this.firstError ??= error));
    }
  };
}

/** Options that connect to the primary that holds a shop. */
export function primaryOptions(target: RedisTarget, shop: string, onDial?: (primary: Address) => void): RedisOptions {
  const topology = Topology.of(target);
  return {
    ...serverOptions(target),
    connectionName: `stockade:${shop}`,
    db: Number(new URL(target.url).pathname.slice(1)),
    Connector: topology || target.tls ? connectorTo(topology, target, shop, onDial) : undefined,
  };
}

/**
 * Options for BullMQ's own connections, which wait out any outage and follow the primary when it moves.
 * A command that a server turns away is sent again on a new connection, since BullMQ would otherwise spin
 * on a fetch, or fail a job whose completion was refused.
 */
export function queueOptions(target: RedisTarget, shop: string): RedisOptions {
  return {
    ...primaryOptions(target, shop),
    maxRetriesPerRequest: null,
    socketTimeout: QUEUE_SILENCE_MS,
    maxLoadingRetryTime: 500,
    retryStrategy: (attempt) => Math.min(attempt * 100, 500),
    reconnectOnError: (error) => (isPassing(error) ? 2 : false),
  };
}
