import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import { checkPatterns } from '../contract/events.js';
import { limits } from '../contract/limits.js';
import { type Keys, SHOP_NAME, SHOP_NAME_RULE } from '../contract/names.js';
import { explain, isoTime, time } from '../contract/values.js';
import {
  isHttpUrl,
  newSecret,
  settingsIn,
  stillSigning,
  type WebhookSettings,
} from '../server/delivery/webhooks/settings.js';
import { wholeSetting } from '../settings/environment.js';
import { numberOf } from '../store/cursors.js';
import {
  afresh,
  changeFollower,
  cursorAfter,
  earliestCursor,
  readFollower,
  removeFollower,
  type StoredFollower,
} from '../store/followers.js';
import { requireServed } from '../store/format.js';
import { cursorBefore } from '../store/read-journal.js';
import { describeStatus, listWithSettings, noSuchFollower, onShop, warnIfHeld } from './followers.js';
import type { ShopFlags } from './options.js';
import { counted, print } from './output.js';
import { withReader } from './stores.js';

const UNIT_MS = { s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** Each is a signature in the headers of every request. */
const MOST_RETIRED = 10;

const invalid = (message: string) => new StockadeError('invalid', message);
const unknown = (name: string) => noSuchFollower('webhook', name);

/** Without what may be a credential: the login, the query, and any part of the path that is long enough for a token. */
function shownUrl(text: string): string {
  const { origin, pathname, search } = new URL(text);
  return origin + pathname.replace(/[^/]{16,}/g, '***') + (search && '?***');
}

/** The cursor before the first event at or after a time. */
async function cursorSince(redis: Redis, keys: Keys, since: string): Promise<string> {
  const { data, error } = time.safeParse(since);
  if (error) throw invalid(`--since ${explain(error)}`);
  return cursorBefore(redis, keys, Date.parse(data));
}

type Change = (
  settings: WebhookSettings,
  redis: Redis,
  keys: Keys,
) => Promise<Partial<StoredFollower>> | Partial<StoredFollower>;

/** Resolves with the webhook as it then is. */
function change(name: string, options: ShopFlags, fieldsOf: Change): Promise<StoredFollower> {
  return onShop(options, async (redis, keys) => {
    for (;;) {
      const stored = await readFollower(redis, keys, `webhook:${name}`);
      if (!stored) throw unknown(name);
      const fields = await fieldsOf(settingsIn(stored.settings), redis, keys);
      if (await changeFollower(redis, keys, `webhook:${name}`, stored.settings, fields))
        return { ...stored, ...fields };
    }
  });
}

export async function add(
  name: string,
  options: ShopFlags & { url: string; events?: string[]; batch?: string; attempts?: string; after?: string },
) {
  const { events = ['*'], after = 'now' } = options;
  if (!SHOP_NAME.test(name)) throw invalid(`A webhook's name is ${SHOP_NAME_RULE}`);
  if (!isHttpUrl(options.url))
    throw invalid('--url must be an http:// or https:// URL, with any user and password percent-encoded');
  const url = new URL(options.url);
  const { data: batch, error } = wholeSetting(1, limits.pageItems).optional().safeParse(options.batch);
  if (error) throw invalid(`--batch ${explain(error)}`);

  checkPatterns('--events', events, await withReader(options.shop, (reader) => reader.manifests()));
  const attempts = wholeSetting(2, 1_000).optional().safeParse(options.attempts);
  if (attempts.error) throw invalid(`--attempts ${explain(attempts.error)}`);

  const secret = newSecret();
  await onShop(options, async (redis, keys) => {
    await requireServed(redis, options.shop, after !== 'now');
    const cursor = await cursorAfter(redis, keys, after);
    const settings: WebhookSettings = {
      url: url.href,
      events,
      batch,
      attempts: attempts.data,
      secret,
      retired: [],
      addedAfter: cursor,
    };
    const fields = { cursor, target: url.origin, settings: JSON.stringify(settings), ...afresh() };
    if (await changeFollower(redis, keys, `webhook:${name}`, undefined, fields)) return;
    // After a cut connection, the one that is there may be this one.
    if (!(await readFollower(redis, keys, `webhook:${name}`))?.settings.includes(secret))
      throw invalid(`There is already a webhook "${name}": remove it first, or choose another name`);
  });
  print(options, { name, secret }, `Added webhook "${name}". Its secret is shown only now:\n${secret}`);
  await warnIfHeld(options);
}

export async function list(options: ShopFlags): Promise<void> {
  const found = await onShop(options, (redis, keys) => listWithSettings<WebhookSettings>(redis, keys, 'webhook'));
  const webhooks = found.map(({ status, settings: { url, events, batch } }) => ({
    ...status,
    url: shownUrl(url),
    events,
    batch,
  }));
  const lines = webhooks.map((webhook) => {
    const { name, url, events, batch } = webhook;
    const how = batch ? `, in batches of up to ${counted(batch, 'event')}` : '';
    return `${name}: ${events.join(', ')} to ${url}${how}\n${describeStatus(webhook)}`;
  });
  print(options, { shop: options.shop, webhooks }, lines.join('\n') || `Shop "${options.shop}" has no webhooks.`);
}

export async function remove(name: string, options: ShopFlags): Promise<void> {
  if (!(await onShop(options, (redis, keys) => removeFollower(redis, keys, `webhook:${name}`)))) throw unknown(name);
  print(options, { name, removed: true }, `Removed webhook "${name}".`);
}

export async function rotate(name: string, options: ShopFlags & { overlap: string }): Promise<void> {
  const [given, count = 0, unit = 's'] = /^(?:0|(\d{1,4})([smhd]))$/.exec(options.overlap) ?? [];
  if (!given) throw invalid('--overlap must be 0, or a time such as 90s, 30m, 24h or 7d');
  const untilMs = Date.now() + Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS];
  const secret = newSecret();
  await change(name, options, (settings) => {
    const retired = [{ secret: settings.secret, untilMs }, ...stillSigning(settings)]
      .map((old) => ({ ...old, untilMs: Math.min(old.untilMs, untilMs) }))
      .slice(0, MOST_RETIRED);
    return { settings: JSON.stringify({ ...settings, secret, retired }) };
  });
  const overlapEndsAt = isoTime(untilMs);
  const text = `The old secret signs as well until ${overlapEndsAt}. The new one is shown only now:\n${secret}`;
  print(options, { name, secret, overlapEndsAt }, text);
}

export async function replay(name: string, options: ShopFlags & { after?: string; since?: string }): Promise<void> {
  const { after, since } = options;
  async function start({ addedAfter }: WebhookSettings, redis: Redis, keys: Keys): Promise<string> {
    await requireServed(redis, options.shop, true);
    if (after !== undefined) return cursorAfter(redis, keys, after);
    if (since !== undefined) return cursorSince(redis, keys, since);
    const earliest = await earliestCursor(redis, keys);
    return numberOf(earliest) > numberOf(addedAfter) ? earliest : addedAfter;
  }
  const { cursor } = await change(name, options, async (...given) => ({ cursor: await start(...given), ...afresh() }));
  print(options, { name, cursor }, `Webhook "${name}" sends every event after cursor ${cursor}.`);
  await warnIfHeld(options);
}

export async function resume(name: string, options: ShopFlags): Promise<void> {
  const { epoch, problem } = afresh();
  const { cursor } = await change(name, options, () => ({ epoch, problem }));
  print(options, { name, cursor }, `Webhook "${name}" goes on after cursor ${cursor}.`);
  await warnIfHeld(options);
}
