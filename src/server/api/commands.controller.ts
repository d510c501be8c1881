import { Body, Controller, HttpCode, Inject, type OnModuleInit, Param, Post, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Dispatcher, Source } from '../../client/dispatcher.js';
import type { CommandInput } from '../../contract/commands.js';
import { commandsOfBatch } from '../../contract/jobs.js';
import { isObject } from '../../contract/parse.js';
import { isPluginType } from '../../contract/plugins.js';
import { isUnrecorded, type Result } from '../../contract/results.js';
import { type Shop, Shops } from '../core/shops.js';
import { sourceOf } from '../http/caller.js';
import { Drain } from '../http/drain.js';
import { COMMAND_ROUTE, HttpServer } from '../http/fastify.js';
import { Problem } from '../http/problem.js';
import { ShopPipe } from '../http/shop-access.js';
import { idempotencyKeyOf, type Key, StoredKeys } from './idempotency-key.js';

interface CommandRoute {
  Params: { shop: string; type: string };
  Headers: { prefer?: string };
}

const RESPOND_ASYNC = /(^|,)\s*respond-async\s*($|[,;])/i;

const invalid = (message: string) => Problem.rejection('invalid', message);

/** Other APIs take this in the query, and whoever expects that here must not get a real command. */
function refuseDryRun({ url }: FastifyRequest): void {
  if (url.includes('?') && /[?&]dry[-_]?run/i.test(url)) throw invalid('a dry run has its own route: POST dry-runs');
}

/** Puts a command together from the path and body. The client checks it, once. */
function commandIn({ body, params: { type } }: FastifyRequest<CommandRoute>): CommandInput {
  if (!isObject(body)) throw invalid("the body must be a JSON object of the command's fields");
  if (body.type !== undefined && body.type !== type) {
    throw invalid('type must be left out or match the path');
  }
  body.type = type;
  return body as CommandInput;
}

/** Gives the command the key's id, and says whether it could. If not, the id has to be looked up. */
function takeKey(command: CommandInput, { asSent, id }: Key): boolean {
  const inBody = typeof command.id === 'number' ? String(command.id) : command.id;
  if (inBody === undefined) {
    if (asSent !== id) return false;
    command.id = id;
  } else if (inBody !== asSent && inBody !== id) {
    throw invalid('id and Idempotency-Key must be the same when both are given');
  }
  return true;
}

/** A key without `read` could otherwise read an order's codes by confirming it again, which leaves no event. */
function withoutUnearnedCodes(result: object): object {
  // A plug-in's facts may have any names, also where its hook rejects a built-in command.
  const { type, status } = result as { type?: string; status?: string };
  if (isPluginType(type) || status === 'rejected') return result;
  if ('results' in result) return { ...result, results: (result.results as object[]).map(withoutUnearnedCodes) };
  return 'unchanged' in result ? { ...result, codes: undefined } : result;
}

/** Sends a result or a batch's results, as the request's key may see them. */
function sendVisible(reply: FastifyReply, answer: object): void {
  reply.send(reply.request.caller.scopes.includes('read') ? answer : withoutUnearnedCodes(answer));
}

function sendResult(reply: FastifyReply, result: Result): void {
  if (result.status === 'accepted') sendVisible(reply, result);
  else if (!isUnrecorded(result)) reply.code(409).send(result);
  else Problem.rejection(result.reason, result.message, result.id).send(reply);
}

/** An id as the end of a path. Clients resolve `.` and `..` away however they are escaped, so those go in the query. */
const idInPath = (id: string) => (id === '.' || id === '..' ? `?id=${id}` : encodeURIComponent(id));

/** The location is relative, so that it holds under whatever path a proxy shows the service. */
function sendPending(reply: FastifyReply, { id }: { id: string }): void {
  reply
    .code(202)
    .header('location', `../results/${idInPath(id)}`)
    .header('preference-applied', 'respond-async')
    .send({ id, status: 'pending' });
}

/** `ApiModule` checks the key of these routes. */
@Controller('v1/shops/:shop/commands')
export class CommandsController implements OnModuleInit {
  private readonly storedKeys: ReadonlyMap<string, StoredKeys>;

  constructor(
    @Inject(Shops) shops: Shops,
    @Inject(ShopPipe) private readonly shopPipe: ShopPipe,
    @Inject(Drain) private readonly drain: Drain,
    @Inject(HttpServer) private readonly http: HttpServer,
  ) {
    this.storedKeys = shops.each(({ link }) => new StoredKeys(link));
  }

  /** The hot path goes straight to Fastify: as a method of the controller it answered 5% fewer commands a second. */
  onModuleInit(): void {
    this.http.fastify.post<CommandRoute>(COMMAND_ROUTE, (request, reply) => this.send(request, reply));
  }

  @Post()
  @HttpCode(200)
  sendBatch(@Param('shop', ShopPipe) shop: Shop, @Body() body: unknown, @Res() reply: FastifyReply): void {
    refuseDryRun(reply.request);
    const commands = isObject(body) ? commandsOfBatch(body) : 'the body must be an object';
    if (typeof commands === 'string') throw invalid(commands);
    const allowed = Promise.resolve(sourceOf(reply.request, shop, commands));
    const outcomes = allowed.then((source) => shop.dispatcher.sendBatch(commands, source));
    this.answer(reply, outcomes, (_, results) => sendVisible(reply, { results }));
  }

  private send(request: FastifyRequest<CommandRoute>, reply: FastifyReply): void {
    const shop = this.shopPipe.transform(request.params.shop);
    refuseDryRun(request);
    const command = commandIn(request);
    const key = idempotencyKeyOf(request);
    const hasId = !key || takeKey(command, key);
    const source = sourceOf(request, shop, [command]);
    if (hasId && !(source instanceof Promise)) return this.submit(reply, shop.dispatcher, command, source);

    const storedKeys = this.storedKeys.get(shop.name)!;
    const ready = Promise.resolve(source).then(async (allowed) => {
      if (!hasId) command.id = await storedKeys.idOf(key);
      return allowed;
    });
    this.answer(reply, ready, (_, allowed) => this.submit(reply, shop.dispatcher, command, allowed));
  }

  private submit(reply: FastifyReply, dispatcher: Dispatcher, command: CommandInput, source: Source): void {
    const { prefer } = reply.request.headers as CommandRoute['Headers'];
    if (prefer && RESPOND_ASYNC.test(prefer)) this.answer(reply, dispatcher.enqueue(command, source), sendPending);
    else this.answer(reply, dispatcher.send(command, source), sendResult);
  }

  /** A shutdown waits for the answer. */
  private answer<T>(reply: FastifyReply, work: Promise<T>, send: (reply: FastifyReply, value: T) => void): void {
    this.drain.commandsInFlight++;
    work.then(
      (value) => send(this.settled(reply), value),
      (error: unknown) => void this.settled(reply).send(error),
    );
  }

  private settled(reply: FastifyReply): FastifyReply {
    this.drain.commandsInFlight--;
    return this.drain.closing ? reply.header('connection', 'close') : reply;
  }
}
