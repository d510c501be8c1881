import { createRequire } from 'node:module';
import type * as Undici from 'undici';
import { messageOf } from '../../../contract/errors.js';
import { nameOf, STALE_AFTER_MS } from '../../../store/followers.js';
import { Setback } from '../back-off.js';
import type { Run } from '../follower.js';
import { type Message, signedHeaders } from './message.js';
import { isHttpUrl, settingsIn } from './settings.js';

const TIMEOUT_MS = 15_000;
/** Below the five seconds after which many servers close an idle connection. */
const IDLE_MS = 4_000;
/** How long a request that is under way may go on once the run has ended. */
const GRACE_MS = 1_000;
const LONGEST_RETRY_AFTER_MS = 60 * 60 * 1000;
const LONGEST_ANSWER_BYTES = 64 * 1024;
const OVERLOADED = [429, 502, 503, 504];

export const isStale = (readAt: number) => performance.now() - readAt > STALE_AFTER_MS;

type Answer = Pick<Undici.Dispatcher.ResponseData, 'statusCode' | 'headers'>;

/** As curl reads it: the lower-case name first, and `http://` if there is no scheme. Empty if there is none. */
function proxyIn(variable: string): string {
  const name = [variable.toLowerCase(), variable].find((spelling) => process.env[spelling]);
  if (!name) return '';
  const url = process.env[name]!.replace(/^(?!\w+:\/\/)/, 'http://');
  if (isHttpUrl(url)) return url;
  throw new Error(`${name} must look like http://user:password@host:port, with the password percent-encoded`);
}

function retryAfterMs({ headers }: Answer): number {
  const [text = ''] = [headers['retry-after']].flat();
  return Math.min(
    (/^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now()) || 0,
    LONGEST_RETRY_AFTER_MS,
  );
}

/** Posts to a webhook's URL. Its errors quote neither the URL nor the answer, since either may hold a secret. */
export class Endpoint {
  private readonly agent: Undici.Dispatcher;
  private readonly url: URL;
  private readonly login: { authorization?: string };

  constructor(private readonly run: Run) {
    this.url = new URL(settingsIn(run.settings()).url);
    const login = [this.url.username, this.url.password].map(decodeURIComponent).join(':');
    this.login = login === ':' ? {} : { authorization: `Basic ${Buffer.from(login).toString('base64')}` };
    const proxy = proxyIn(this.url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
    // A service without webhooks starts sooner without it.
    const { EnvHttpProxyAgent, Pool } = createRequire(import.meta.url)('undici') as typeof Undici;
    this.agent = new EnvHttpProxyAgent({
      httpProxy: proxy,
      httpsProxy: proxy,
      noProxy: process.env.no_proxy || process.env.NO_PROXY,
      // Proxies mostly allow a tunnel only to the port of HTTPS.
      proxyTunnel: false,
      // A request cannot be aborted while it waits for its tunnel.
      clientFactory: (origin, options) => new Pool(origin, { ...options, headersTimeout: TIMEOUT_MS }),
      keepAliveTimeout: IDLE_MS,
      keepAliveMaxTimeout: IDLE_MS,
    });
    run.signal.addEventListener('abort', () => setTimeout(() => void this.agent.destroy(), GRACE_MS).unref());
  }

  /** Throws unless the endpoint answers with 2xx. */
  async post(message: Message): Promise<void> {
    const response = await this.exchange(message);
    const status = response.statusCode;
    if (status >= 200 && status < 300) return;
    const answered = `The endpoint answered ${status}`;
    if (status === 410) {
      const remedy = `Remove the webhook, or run "stockade webhooks resume ${nameOf(this.run.id)}"`;
      throw new Setback(`${answered}, which asks for no more. ${remedy}`, { stops: true });
    }
    if (status >= 300 && status < 400) throw new Setback(`${answered}, and redirects are not followed`);
    const overloaded = OVERLOADED.includes(status);
    throw new Setback(answered, { retryAfterMs: retryAfterMs(response), overloaded, refused: !overloaded });
  }

  private async exchange({ id, body: text }: Message): Promise<Answer> {
    const { origin, pathname, search } = this.url;
    const body = Buffer.from(text);
    const headers = {
      'content-type': 'application/json',
      'user-agent': 'Stockade',
      ...this.login,
      ...signedHeaders(id, body, settingsIn(this.run.settings())),
    };
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error(`none came in ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
    try {
      const path = pathname + search;
      const answer = await this.agent.request({ origin, path, method: 'POST', headers, body, signal: late.signal });
      // The status has been given, whatever becomes of the rest.
      await answer.body.dump({ limit: LONGEST_ANSWER_BYTES }).catch(() => undefined);
      return answer;
    } catch (error) {
      throw new Setback(`No answer from the endpoint: ${messageOf(error).trim()}`);
    } finally {
      clearTimeout(timer);
    }
  }
}
