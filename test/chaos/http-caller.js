import { failure } from './failure.js';

const PATIENCE_MS = 5_000;

/** Sends commands to any service that is running, and answers as a `ShopClient` would. */
export class HttpCaller {
  constructor(shop, workers, random) {
    Object.assign(this, { shop, workers, random });
  }

  async send({ type, id, ...fields }) {
    // A header cannot carry every id.
    const request = /^[\w:-]+$/.test(id) ? [fields, { 'idempotency-key': id }] : [{ id, ...fields }];
    const { status, body } = await this.#post(`/${type}`, ...request);
    if (status === 410) return { id, type, status: 'rejected', reason: body.code };
    if (status === 200 && body.status === 'accepted') return body;
    if (status === 409 && body.status === 'rejected' && body.reason !== 'id_pruned') return body;
    throw problem(status, body);
  }

  async sendBatch(commands) {
    const { status, body } = await this.#post('', { commands });
    if (status !== 200) throw problem(status, body);
    return body.results;
  }

  async enqueue({ type, ...fields }) {
    const { status, body } = await this.#post(`/${type}`, fields, { prefer: 'respond-async' });
    if (status !== 202) throw problem(status, body);
  }

  async #post(path, body, headers) {
    const worker = this.random.pick(this.workers.filter(({ url }) => url));
    if (!worker) throw failure('unavailable', 'No service is running');
    try {
      return await worker.request(`/v1/shops/${this.shop}/commands${path}`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
    } catch (error) {
      throw failure('outcome_unknown', error.message);
    }
  }
}

const STATUS_OF = { id_pruned: 410, unavailable: 503, overloaded: 503, outcome_unknown: 504 };

function problem(status, body) {
  return STATUS_OF[body.code] === status
    ? failure(body.code, body.detail)
    : failure(`HTTP ${status}`, JSON.stringify(body));
}
