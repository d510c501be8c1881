import { connect, Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { AbstractConnector, type RedisOptions } from 'ioredis';
import { type Address, serverOptions } from './address.js';
import type { Topology } from './topology.js';

/** Makes a plain ioredis connection look for a shop's primary each time that it connects. */
export function connectorTo(topology: Topology, url: string, shop: string): RedisOptions['Connector'] {
  return class extends AbstractConnector {
    constructor() {
      super(serverOptions(url).disconnectTimeout);
    }

    async connect(): Promise<Socket> {
      this.connecting = true;
      this.firstError = undefined;
      try {
        this.stream = await topology.connect(shop, (primary) => this.dial(primary));
      } catch (error) {
        // ioredis gives up for good on a connector that rejects, but retries after a socket that has failed.
        this.firstError = error as Error;
        this.stream = new Socket().destroy();
      }
      return this.stream;
    }

    private dial(primary: Address): Socket {
      if (!this.connecting) throw new Error('Connection is closed.');
      const { tls } = serverOptions(url, primary);
      const socket = tls ? connectTls({ ...primary, ...tls }) : connect(primary);
      return socket.on('error', (error: Error) => (this.firstError ??= error));
    }
  };
}
