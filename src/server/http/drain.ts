import type { Socket } from 'node:net';
import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { HttpServer } from './fastify.js';

/** How long a caller that is still sending its request, or slow to take its answer, may hold up a shutdown. */
const GRACE_MS = 3_000;
const SWEEP_MS = 25;

/** Stops the server without cutting off a command that is waiting for its result. */
@Injectable()
export class Drain implements OnModuleDestroy {
  closing = false;
  /** Requests that wait for the queue. The client's time-out bounds each. */
  commandsInFlight = 0;
  /** Long polls put here what ends them early. */
  readonly onClosing = new Set<() => void>();
  private readonly sockets = new Set<Socket>();

  constructor(@Inject(HttpServer) private readonly http: HttpServer) {
    http.fastify.server.on('connection', (socket: Socket) => {
      this.sockets.add(socket);
      socket.once('close', () => this.sockets.delete(socket));
    });
  }

  async onModuleDestroy(): Promise<void> {
    this.closing = true;
    for (const end of this.onClosing) end();
    let deadline = performance.now() + GRACE_MS;
    const sweep = setInterval(() => {
      this.http.fastify.server.closeIdleConnections();
      if (this.commandsInFlight > 0) deadline = performance.now() + GRACE_MS;
      const overdue = performance.now() > deadline;
      // Node does not count as idle a connection that has yet to send anything.
      for (const socket of this.sockets) if (overdue || socket.bytesRead === 0) socket.destroy();
    }, SWEEP_MS);
    await this.http.fastify.close().finally(() => clearInterval(sweep));
  }
}
