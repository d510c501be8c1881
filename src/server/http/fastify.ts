import { maxHeaderSize, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { Inject, Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { type ConnectionError, fastify, type FastifyInstance } from 'fastify';
import { messageOf } from '../../contract/errors.js';
import { limits } from '../../contract/limits.js';
import { Problem, PROBLEM_TYPE } from './problem.js';

/** The route of a lone command, whose answer is always small. */
export const COMMAND_ROUTE = '/v1/shops/:shop/commands/:type';

const RECEIVE_WITHIN_MS = 30_000;
/**
 * A load balancer answers 502 if we close a connection just as it reuses it, so it must be the one to close.
 * This outlasts the 4,000 s that one can commonly be set to.
 */
const IDLE_MS = 70 * 60_000;
const PROBE_AFTER_MS = 60_000;

/** Strict, since replacing bad bytes would make two different ids one. */
export const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Answers bytes that never became a request. */
function refuseConnection({ code }: ConnectionError, socket: Socket, receiveWithinMs: number): void {
  // A load balancer may open a connection long before it has a request for it.
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT' && socket.bytesRead === 0) return void socket.setTimeout(IDLE_MS);
  const problem =
    code === 'HPE_HEADER_OVERFLOW'
      ? new Problem('headers_too_large', `The URL and headers may take at most ${maxHeaderSize} bytes`)
      : code === 'ERR_HTTP_REQUEST_TIMEOUT'
        ? new Problem('request_timeout', `The request did not arrive within ${receiveWithinMs} ms`)
        : new Problem('invalid', 'The request is not valid HTTP');
  const body = JSON.stringify(problem);
  const head = [
    `HTTP/1.1 ${problem.status} ${STATUS_CODES[problem.status]}`,
    `Content-Type: ${PROBLEM_TYPE}`,
    `Content-Length: ${Buffer.byteLength(body)}`,
    'Connection: close',
  ];
  if (socket.writable) socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
  socket.destroy();
}

export function createServer(receiveWithinMs = RECEIVE_WITHIN_MS): FastifyInstance {
  const server = fastify({
    bodyLimit: limits.jobBytes,
    requestTimeout: receiveWithinMs,
    keepAliveTimeout: IDLE_MS,
    http: {
      // Node gives a body the longer of its two time-outs, and by default looks only every 30 s.
      headersTimeout: receiveWithinMs,
      connectionsCheckingInterval: Math.ceil(receiveWithinMs / 60),
      // TCP's probes find a peer that has vanished, and keep a firewall from forgetting an idle connection.
      keepAlive: true,
      keepAliveInitialDelay: PROBE_AFTER_MS,
    },
    // Loading the pages' libraries can take longer than the default on a busy machine.
    pluginTimeout: 0,
    return503OnClosing: false,
    // An id that is too long is refused by its own check, which can say why.
    routerOptions: { maxParamLength: maxHeaderSize },
    clientErrorHandler: (error, socket) => refuseConnection(error, socket, receiveWithinMs),
    frameworkErrors: (_error, _request, reply) =>
      new Problem('invalid', 'The path must be percent-encoded UTF-8').send(reply),
  });

  // Fastify's own parser refuses `__proto__`, which is a good metadata key. JSON.parse keeps it as plain data.
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, bytes: Buffer, done) => {
    let body: unknown;
    try {
      body = JSON.parse(utf8.decode(bytes));
    } catch (error) {
      // The parser's message can quote the body, and so put codes in the caller's log.
      const where = /(?<= JSON) at position \d+/.exec(messageOf(error))?.[0];
      return done(Problem.rejection('invalid', `the body must be JSON in UTF-8${where ? `, and is not${where}` : ''}`));
    }
    done(null, body);
  });
  return server;
}

/** Holds the Fastify instance that Nest runs on. It is a thenable, so Nest would start it if it were a provider. */
@Injectable()
export class HttpServer {
  readonly fastify: FastifyInstance;

  constructor(@Inject(HttpAdapterHost) { httpAdapter }: HttpAdapterHost) {
    this.fastify = httpAdapter.getInstance();
  }
}
