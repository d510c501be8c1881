import { run } from '../cli/stockade.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { clientOf, own, queueOf, serve, stock } from './rig.js';

const HOOK = ['--url', 'http://127.0.0.1:9/hook'];

/** A shop with something for each command to change, and no worker. */
async function usedShop() {
  const { env, nodes } = await own(startSingle());
  const stockade = (...args) => run(args, { env });
  const service = await serve(env);
  await stock(clientOf(env));
  const job = await queueOf(env).add('deposit', {}, { jobId: 'bad' });
  await Promise.all([until(() => job.isFailed()), stockade('keys', 'create', 'old', '--scopes', 'read')]);
  await service.stop();
  return { stockade, set: (...setting) => nodes[0].call('CONFIG', 'SET', ...setting) };
}

test('on a full Redis, each command either works or says that in plain words', async () => {
  const { stockade, set } = await usedShop();
  await set('maxmemory', 1);
  const create = await stockade('keys', 'create', 'new', '--scopes', 'read');
  expect(create).toEqual({
    code: 2,
    stdout: '',
    stderr:
      'error: Redis is at its maxmemory, and refuses writes: raise maxmemory, or archive or prune what has settled\n',
  });

  const cases = [
    [['erase', '--user', 'ada'], 0, /^$/],
    [['send', 'deposit', '--user-id', 'ada', '--amount', '1'], 2, /near its maxmemory/],
    [['webhooks', 'add', 'new', ...HOOK], 0, /^$/],
    [['retry', 'bad'], 0, /^$/],
    [['keys', 'revoke', 'old'], 0, /^$/],
  ];
  expect(await Promise.all(cases.map(([args]) => stockade(...args)))).toMatchObject(
    cases.map(([, code, words]) => ({ code, stderr: expect.stringMatching(words) })),
  );
});

test('a Redis that refuses writes for want of replicas is named too', async () => {
  const { stockade, set } = await usedShop();
  await set('min-replicas-to-write', 1);
  const { stderr } = await stockade('keys', 'create', 'new', '--scopes', 'read');
  expect(stderr).toBe('error: Redis refuses writes, because it has fewer replicas than min-replicas-to-write\n');
});
