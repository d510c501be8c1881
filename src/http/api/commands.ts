import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { ShopClient } from '../../client/shop-client.js';
import type { CommandInput } from '../../contract/commands.js';
import { commandsOfBatch } from '../../contract/jobs.js';
import { isObject } from '../../contract/parse.js';
import type { Result } from '../../contract/results.js';
import { id as idSchema } from '../../contract/values.js';
import type { Drain } from '../drain.js';
import type { Gate } from '../gate.js';
import { Problem } from '../problem.js';
import { utf8 } from '../server.js';
import { idInPath, shopIn } from './shops.js';

interface CommandRoute {
  Params: { shop: string; type: string };
  Headers: { 'idempotency-key'?: string; prefer?: string };
}

const RESPOND_ASYNC = /(^|,)\s*respond-async\s*($|[,;])/i;
const ASCII = /^[ -~]*$/;

const invalid = (message: string) => Problem.rejection('invalid', message);

/** Node reads a header's bytes as Latin-1. */
function idInHeader(header: string): string {
  if (ASCII.test(header)) return header;
  try {
    return utf8.decode(Buffer.from(header, 'latin1'));
  } catch {
    throw invalid('Idempotency-Key must be UTF-8; or give id in the body');
  }
}

/** Puts a command together from the path, header and body. The client checks it, once. */
function commandIn({ body, params: { type }, headers }: FastifyRequest<CommandRoute>): CommandInput {
  if (!isObject(body)) throw invalid("the body must be a JSON object of the command's fields");
  if (body.type !== undefined && body.type !== type) {
    throw invalid('type must be left out or match the path');
  }
  body.type = type;

  const header = headers['idempotency-key'];
  if (header !== undefined) {
    const id = idInHeader(header);
    const inBody = typeof body.id === 'number' ? String(body.id) : body.id;
    if (inBody === undefined) body.id = id;
    else if (inBody !== id) throw invalid('id and Idempotency-Key must be the same when both are given');
  }
  return body as CommandInput;
}

function sendResult(reply: FastifyReply, result: Result): void {
  if (result.status === 'accepted') reply.send(result);
  else if (result.reason !== 'invalid' && result.reason !== 'id_conflict') reply.code(409).send(result);
  else Problem.rejection(result.reason, result.message, result.id).send(reply);
}

function sendPending(reply: FastifyReply, shop: string, id: string): void {
  reply
    .code(202)
    .header('location', `/v1/shops/${shop}/results/${idInPath(id)}`)
    .header('preference-applied', 'respond-async')
    .send({ id, status: 'pending' });
}

/** Polling finds whatever is recorded under an id, so an id that already has a result is compared at once. */
async function enqueueUnlessConflicting(client: ShopClient, command: CommandInput): Promise<Result | { id: string }> {
  const id = idSchema.safeParse(command.id).data;
  if (id === undefined || !(await client.result(id))) return client.enqueue(command);
  const result = await client.send(command);
  return result.status === 'rejected' && 'message' in result ? result : { id };
}

/** The hot path. It goes straight from Fastify to the coalescing client, with no pipe or interceptor between. */
export function commandRoutes(
  server: FastifyInstance,
  clients: ReadonlyMap<string, ShopClient>,
  gate: Gate,
  drain: Drain,
): void {
  function settled(reply: FastifyReply): FastifyReply {
    drain.commandsInFlight--;
    return drain.closing ? reply.header('connection', 'close') : reply;
  }

  function answer<T>(reply: FastifyReply, work: Promise<T>, send: (reply: FastifyReply, value: T) => void): void {
    drain.commandsInFlight++;
    work.then(
      (value) => send(settled(reply), value),
      (error: unknown) => void settled(reply).send(error),
    );
  }

  server.post<CommandRoute>('/v1/shops/:shop/commands/:type', { onRequest: gate.writers }, (request, reply) => {
    const client = shopIn(clients, request.params.shop);
    const command = commandIn(request);
    const { prefer } = request.headers;
    if (prefer && RESPOND_ASYNC.test(prefer)) {
      answer(reply, enqueueUnlessConflicting(client, command), (_, queued) =>
        'status' in queued ? sendResult(reply, queued) : sendPending(reply, client.shop, queued.id),
      );
    } else {
      answer(reply, client.send(command), sendResult);
    }
  });

  server.post<CommandRoute>('/v1/shops/:shop/commands', { onRequest: gate.writers }, (request, reply) => {
    const client = shopIn(clients, request.params.shop);
    const commands = isObject(request.body) ? commandsOfBatch(request.body) : 'the body must be an object';
    if (typeof commands === 'string') throw invalid(commands);
    answer(reply, client.sendBatch(commands as CommandInput[]), (_, results) => void reply.send({ results }));
  });
}
