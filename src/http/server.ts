import { maxHeaderSize, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { type ConnectionError, fastify, type FastifyInstance } from 'fastify';
import { messageOf } from '../contract/errors.js';
import { limits } from '../contract/limits.js';
import { Problem, PROBLEM_TYPE } from './problem.js';

const RECEIVE_WITHIN_MS = 30_000;

/** Strict, since replacing bad bytes would make two different ids one. */
export const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Answers bytes that never became a request. */
function refuseConnection({ code }: ConnectionError, socket: Socket): void {
  const problem =
    code === 'HPE_HEADER_OVERFLOW'
      ? new Problem('headers_too_large', `The URL and headers may take at most ${maxHeaderSize} bytes`)
      : code === 'ERR_HTTP_REQUEST_TIMEOUT'
        ? new Problem('request_timeout', `The request did not arrive within ${RECEIVE_WITHIN_MS} ms`)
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

export function createServer(): FastifyInstance {
  const server = fastify({
    bodyLimit: limits.jobBytes,
    requestTimeout: RECEIVE_WITHIN_MS,
    // Loading the pages' libraries can take longer than the default on a busy machine.
    pluginTimeout: 0,
    return503OnClosing: false,
    // An id that is too long is refused by its own check, which can say why.
    routerOptions: { maxParamLength: maxHeaderSize },
    clientErrorHandler: refuseConnection,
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
      return done(Problem.rejection('invalid', `the body must be JSON in UTF-8: ${messageOf(error)}`));
    }
    done(null, body);
  });
  return server;
}

/** Nothing here uses Express-style middleware, whose hook would cost every request. */
export function adapterFor(server: FastifyInstance): FastifyAdapter {
  return new FastifyAdapter(Object.assign(server, { skipMiddie: true }) as never);
}
