import { once } from 'node:events';
import { connect } from 'node:net';
import { Session } from '../../src/redis/session.js';
import { findTarget } from '../../src/settings/redis.js';
import { until } from '../support/shop.js';
import { addReplica, startSingle } from '../support/topologies.js';
import { afterwards, becomesReady, clientOf, complains, deposit, own, serve, stock } from './rig.js';

const relaxed = { STOCKADE_DURABILITY: 'relaxed' };
const api = { STOCKADE_ROLE: 'api' };
const sessionOn = (env) => own(Session.open(findTarget(env), 'main'));

test('a service that asks for less weakens no other, and leaves nothing behind', async () => {
  const { env, nodes } = await own(startSingle());
  const replica = await own(addReplica(nodes[0]));
  const backlogLimit = () => nodes[0].call('GET', 'stockade:{main}:admission');
  await serve({ ...env, STOCKADE_MAX_BACKLOG: '50' });
  await stock(clientOf(env));
  const lax = await serve({ ...env, STOCKADE_MIN_REPLICAS: '0', STOCKADE_MAX_BACKLOG: '9000' });
  expect(await backlogLimit()).toBe('50');
  await (await serve({ ...env, ...api, STOCKADE_MIN_REPLICAS: '0', STOCKADE_MAX_BACKLOG: '7' })).stop();

  const client = clientOf(env, { timeoutMs: 3_000 });
  await client.ready();
  await replica.cutLink();
  await complains(lax, /0 of the 1 replicas/);
  await expect(client.send(deposit('d'))).rejects.toMatchObject({ code: 'outcome_unknown' });
  await replica.mendLink();
  await lax.stop();
  expect((await sessionOn(env)).replication.needed).toBe(1);
  await until(async () => (await backlogLimit()) === '50');
});

test('what format 1 recorded can raise the replicas needed, but not lower them', async () => {
  const { env, nodes } = await own(startSingle());
  for (const [required, needed] of [
    [0, 1],
    [2, 2],
  ]) {
    await nodes[0].call('HSET', 'stockade:{main}:replicated', 'seen', 1, 'required', required);
    expect((await sessionOn(env)).replication.shortfall).toMatch(`0 of the ${needed} replicas`);
  }
  await becomesReady(await serve({ ...env, STOCKADE_MIN_REPLICAS: '0' }));
});

test('a relaxed service holds back for as long as a strict one runs', async () => {
  const { env, nodes } = await own(startSingle());
  const strict = await serve({ ...env, ...api });
  await nodes[0].call('CONFIG', 'SET', 'appendonly', 'no');
  const lax = await serve({ ...env, ...relaxed });
  expect((await lax.problems()).join()).toMatch(/another service.*strict.*appendonly is off/);
  expect(await (await sessionOn(env)).durabilityProblem()).toMatch('appendonly is off');

  await strict.stop();
  await becomesReady(lax);
  const session = await sessionOn(env);
  expect(await session.durabilityProblem()).toBeUndefined();
  await nodes[0].call('CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru');
  expect(await session.durabilityProblem()).toMatch('may evict');
});

test('a client judges what its user can see, by what the services ask for', async () => {
  const { env, nodes } = await own(startSingle({ settings: { user: 'blind on >secret ~* &* +@all -config' } }));
  const blind = { REDIS_URL: env.REDIS_URL.replace('//', '//blind:secret@') };
  await nodes[0].call('CONFIG', 'SET', 'appendfsync', 'no');
  expect(await (await sessionOn(env)).durabilityProblem()).toBeUndefined();
  await nodes[0].call('CONFIG', 'SET', 'appendfsync', 'always');

  await (await serve(env)).stop();
  const sessions = await Promise.all([env, blind].map(sessionOn));
  const verdicts = () => Promise.all(sessions.map((session) => session.durabilityProblem()));
  expect(await verdicts()).toEqual([undefined, undefined]);
  await nodes[0].call('CONFIG', 'SET', 'appendfsync', 'no');
  expect(await verdicts()).toEqual([expect.stringContaining('appendfsync is no'), undefined]);
  await nodes[0].call('CONFIG', 'SET', 'appendonly', 'no');
  expect(await verdicts()).toEqual(Array(2).fill(expect.stringContaining('appendonly is off')));
});

test('a replica that is listed without a port counts, and a backup tool does not', async () => {
  const { env, nodes } = await own(startSingle());
  const [primary] = nodes;
  const tool = connect(primary.port, primary.host).resume();
  afterwards(() => tool.destroy());
  await once(tool, 'connect');
  tool.write('SYNC\r\n');
  await until(async () => /port=0,state=online/.test((await primary.info()).slave0));
  expect((await sessionOn(env)).replication.replicated).toBe(false);
  tool.destroy();

  const replica = await own(addReplica(primary, { portless: true }));
  await serve({ ...env, ...relaxed });
  const session = await sessionOn(env);
  await session.fenced();
  replica.freeze();
  await expect(session.fenced()).rejects.toThrow('0 of the 1 replicas');
});

test('a server without WAIT serves until it has a replica, and is then refused for that', async () => {
  const { env, nodes } = await own(startSingle({ settings: { 'rename-command': 'WAIT ""' } }));
  const service = await serve(env);
  expect(await (await stock(clientOf(env))).user('ada')).toMatchObject({ funds: 0 });
  await service.stop();
  await own(addReplica(nodes[0]));
  await expect(serve(env)).rejects.toThrow(/does not have WAIT.*STOCKADE_MIN_REPLICAS=0/);
});

test('a host with a replica and no AOF is told what works', async () => {
  const { env, nodes } = await own(startSingle({ settings: { appendonly: 'no', 'rename-command': 'CONFIG ""' } }));
  await own(addReplica(nodes[0]));
  await expect(serve(env)).rejects.toThrow(/provider has no AOF.*STOCKADE_DURABILITY=relaxed.*waits for the replicas/);
  await becomesReady(await serve({ ...env, ...relaxed }));
});

test.each(['/?db=2', '?password=sesame', '/1#2'])('a URL that ends in %s is refused', (end) => {
  expect(() => findTarget({ REDIS_URL: `redis://127.0.0.1${end}` })).toThrow('cannot have a query or a fragment');
});
