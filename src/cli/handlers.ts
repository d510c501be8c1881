import { registerHandler } from '../client/handler.js';
import { StockadeError } from '../contract/errors.js';
import { handlerOptions, handlerQueueName, type HandlerSettings } from '../contract/handlers.js';
import { SHOP_NAME } from '../contract/names.js';
import { explain } from '../contract/values.js';
import { removeHandler } from '../queue/handler-queue.js';
import type { Connection } from '../redis/connection.js';
import { findTarget } from '../settings/redis.js';
import { describeStatus, listWithSettings, noSuchFollower, onShop, warnIfHeld } from './followers.js';
import type { ShopFlags } from './options.js';
import { print } from './output.js';
import { withReader } from './stores.js';

export async function add(
  name: string,
  options: ShopFlags & Record<'attempts' | 'backoffMs' | 'after', string> & { events: string[] },
) {
  const { shop, events, after, attempts, backoffMs } = options;
  const number = (text: string | undefined) => (text === undefined ? undefined : Number(text.trim() || NaN));
  const { data, error } = handlerOptions.safeParse({
    name,
    events,
    after,
    attempts: number(attempts),
    backoffMs: number(backoffMs),
  });
  if (error) throw new StockadeError('invalid', explain(error));
  const register = (redis: Connection) => registerHandler(redis, findTarget(process.env), shop, data);
  await withReader(shop, (reader) => reader.read(register));
  const queue = handlerQueueName(shop, name);
  print(options, { name, queue }, `Handler "${name}" puts its events in the BullMQ queue ${queue}.`);
  await warnIfHeld(options);
}

export async function list(options: ShopFlags): Promise<void> {
  const handlers = await onShop(options, (redis, keys) => listWithSettings<HandlerSettings>(redis, keys, 'handler'));
  const lines = handlers.map(
    ({ status, settings }) =>
      `${status.name}: ${settings.events.join(', ')} to ${status.target}\n${describeStatus(status)}`,
  );
  const report = { shop: options.shop, handlers: handlers.map(({ status, settings }) => ({ ...status, ...settings })) };
  print(options, report, lines.join('\n') || `Shop "${options.shop}" has no handlers.`);
}

export async function remove(name: string, options: ShopFlags): Promise<void> {
  const existed = SHOP_NAME.test(name) && (await onShop(options, (redis) => removeHandler(redis, options.shop, name)));
  if (!existed) throw noSuchFollower('handler', name);
  print(
    options,
    { name, removed: true },
    `Removed handler "${name}". A process that starts with it registers it anew.`,
  );
}
