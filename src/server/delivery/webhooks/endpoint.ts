import http, { type IncomingMessage, type RequestOptions } from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { messageOf } from '../../../contract/errors.js';
import { nameOf } from '../../../store/followers.js';
import { Setback } from '../back-off.js';
import type { Run } from '../follower.js';
import { type Message, signedHeaders } from './message.js';
import { settingsIn } from './settings.js';

const TIMEOUT_MS = 15_000;
/** Below the five seconds after which many servers close an idle connection. */
const IDLE_MS = 4_000;
/** How long a request that is under way may go on once the run has ended. */
const GRACE_MS = 1_000;
const LONGEST_RETRY_AFTER_MS = 60 * 60 * 1000;
const LONGEST_ANSWER_BYTES = 64 * 1024;

/** An event that was read longer ago is read again before it is sent, since its user may have been erased. */
export const isStale = (readAt: number) => performance.now() - readAt > 5_000;

function retryAfterMs({ headers }: IncomingMessage): number {
  const text = headers['retry-after'] ?? '';
  return Math.min(
    (/^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now()) || 0,
    LONGEST_RETRY_AFTER_MS,
  );
}

/** Posts to a webhook's URL. Its errors quote neither the URL nor the answer, since either may hold a secret. */
export class Endpoint {
  private readonly protocol: typeof http | typeof https;
  private readonly options: RequestOptions;

  constructor(private readonly run: Run) {
    const url = new URL(settingsIn(run.settings()).url);
    this.protocol = url.protocol === 'https:' ? https : http;
    const agent = new this.protocol.Agent({ keepAlive: true, timeout: IDLE_MS });
    this.options = { ...urlToHttpOptions(url), method: 'POST', agent };
    run.signal.addEventListener('abort', () => setTimeout(() => agent.destroy(), GRACE_MS).unref());
  }

  /** Throws unless the endpoint answers with 2xx. */
  async post(message: Message): Promise<void> {
    const response = await this.exchange(message);
    const status = response.statusCode!;
    if (status >= 200 && status < 300) return;
    const answered = `The endpoint answered ${status}`;
    if (status === 410) {
      const remedy = `Remove the webhook, or run "stockade webhooks resume ${nameOf(this.run.id)}"`;
      throw new Setback(`${answered}, which asks for no more. ${remedy}`, { stops: true });
    }
    if (status >= 300 && status < 400) throw new Setback(`${answered}, and redirects are not followed`);
    throw new Setback(answered, { retryAfterMs: retryAfterMs(response) });
  }

  private exchange({ id, body }: Message): Promise<IncomingMessage> {
    const bytes = Buffer.from(body);
    const headers = {
      'content-type': 'application/json',
      'content-length': bytes.length,
      'user-agent': 'Stockade',
      ...signedHeaders(id, bytes, settingsIn(this.run.settings())),
    };
    return new Promise((resolve, reject) => {
      let answer: IncomingMessage | undefined;
      let cause: unknown = 'the connection closed';
      const request = this.protocol.request({ ...this.options, headers }, (response) => {
        answer = response;
        let room = LONGEST_ANSWER_BYTES;
        response.on('data', ({ length }: Buffer) => (room -= length) < 0 && request.destroy());
      });
      const timer = setTimeout(() => request.destroy(new Error(`none came in ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
      request.on('error', (error) => (cause = error));
      request.on('close', () => {
        clearTimeout(timer);
        if (answer) resolve(answer);
        else reject(new Setback(`No answer from the endpoint: ${messageOf(cause).trim()}`));
      });
      request.end(bytes);
    });
  }
}
