import type { Socket } from 'node:net';
import type { FastifyInstance, FastifyReply, FastifyRequest, HookHandlerDoneFunction } from 'fastify';
import type { Settings } from '../../settings/service.js';
import type { Drain } from './drain.js';
import { COMMAND_ROUTE } from './fastify.js';
import { Problem } from './problem.js';

const CLOSING = new Problem('unavailable', 'The service is shutting down. Nothing was queued');
const NO_ROUTE = new Problem('not_found', 'There is no such route. /docs lists them');
const WORKER_ONLY = new Problem('not_found', 'A process in the worker role serves /healthz, /readyz and /metrics');

const COMMANDS_AHEAD = 128;
const MOST_WAITING = 1_024;

const TOO_MANY = new Problem('overloaded', `Over ${MOST_WAITING} requests wait on this connection. Nothing was queued`);

/** A connection's requests whose answers cannot be sent yet, and how many of those have not begun. */
const lines = new WeakMap<Socket, { waiting: number; held: number }>();

/**
 * Holds a pipelined request until the answers before it have left. Node would start them all at once, and keep
 * every answer for a caller that reads none. Lone commands have small answers and gain by sharing a job, so some
 * may run ahead, though never past a request that is held.
 */
function awaitTurn(request: FastifyRequest, reply: FastifyReply, done: HookHandlerDoneFunction): void {
  const { socket } = request.raw;
  let line = lines.get(socket);
  if (!line) lines.set(socket, (line = { waiting: 0, held: 0 }));
  // Once a few refusals are waiting to be sent, Node stops reading from the connection.
  if (line.waiting >= MOST_WAITING) return done(TOO_MANY);

  const held = line.held > 0 || line.waiting >= COMMANDS_AHEAD || request.routeOptions.url !== COMMAND_ROUTE;
  line.waiting++;
  if (held) line.held++;
  reply.raw.once('socket', () => {
    line.waiting--;
    if (!held || socket.destroyed) return;
    line.held--;
    done();
  });
  if (!held) done();
}

/**
 * Refuses, before any of its body is read, a request that has no route or that comes during a shutdown. Its hook is
 * the only one that every request pays for, so it also spots those that are pipelined.
 */
export function refuseEarly(server: FastifyInstance, drain: Drain, role: Settings['role']): void {
  function refuse({ url, method }: FastifyRequest, reply: FastifyReply): void {
    const allowed = (['GET', 'HEAD', 'POST', 'DELETE'] as const).filter((other) =>
      server.findRoute({ method: other, url }),
    );
    if (allowed.length === 0) return (role === 'worker' ? WORKER_ONLY : NO_ROUTE).send(reply);
    reply.header('allow', allowed.join(', '));
    new Problem('method_not_allowed', `This route takes ${allowed.join(' or ')}, not ${method}`).send(reply);
  }

  server.addHook('onRequest', (request, reply, done) => {
    if (drain.closing) CLOSING.send(reply);
    else if (request.is404) refuse(request, reply);
    else if (reply.raw.socket) done();
    else awaitTurn(request, reply, done);
  });
}
