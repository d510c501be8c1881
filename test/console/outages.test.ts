import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { postgresFolder } from '../../scripts/postgres-server.js';
import { keysOf } from '../../src/contract/names.js';
import { afresh, changeFollower } from '../../src/store/followers.js';
import { keysAt } from '../access/support.js';
import { addWebhook, startReceiver, verify } from '../delivery/support.js';
import { askRedis, serveIn, temporaryFolder } from '../e2e/support.js';
import { clientOf, own, privateCertificate, queueOf, redisOf, serve, spawn } from '../faults/rig.js';
import { describeInChromium } from '../http/chromium.js';
import { callerOf } from '../http/requests.js';
import { startPostgres } from '../support/postgres.js';
import { findProgram, onlyWith } from '../support/programs.js';
import { spawnService } from '../support/service.js';
import { until } from '../support/shop.js';
import { startSentinel, startSingle } from '../support/topologies.js';
import { useBrowser } from './browser.js';
import { order, sale } from './sample-shop.js';

const sales = (count) => Array.from({ length: count }, (_, i) => ({ id: i, ...sale(`gpu-${i}`, { stock: 7 }) }));

describeInChromium('the console', () => {
  const open = useBrowser();

  describe('of a service that only takes requests', () => {
    let redis, service, env;
    beforeAll(async () => {
      redis = await startSingle();
      service = await spawnService({ ...redis.env, STOCKADE_SHOPS: 'main,other,idle', STOCKADE_ROLE: 'api' });
      env = { ...redis.env, STOCKADE_SHOPS: 'idle' };
    });
    afterAll(async () => {
      await service?.stop('SIGKILL');
      await redis?.stop();
    });

    test('says that Redis is away wherever one looks, and shows no figures of another shop', async () => {
      await serve({ ...redis.env, STOCKADE_SHOPS: 'main,other' });
      await clientOf(redis.env).sendBatch(sales(25));
      const key = await keysAt(redis.env.REDIS_URL).create('support', ['read']);
      const tab = await open(service, '', { viewport: { width: 1000, height: 500 } });
      const board = await open(service, 'queues', {});
      await Promise.all([tab.shows('td', 'gpu-17'), board.shows('a', 'other')]);
      await tab.page.evaluate(() => scrollTo(0, document.body.scrollHeight));

      const primary = await redis.primaryOf();
      await primary.kill();
      await tab.shows('.notice', /Not live.*What you see is from/);
      expect(await tab.page.evaluate(() => [scrollY > 500, document.elementFromPoint(5, 5).role])).toEqual([
        true,
        'alert',
      ]);
      await tab.page.selectOption('#shop', 'other');
      await tab.shows('h1', 'Nothing to show');
      expect(await tab.page.locator('canvas, table, dl').count()).toBe(0);

      await board.page.reload();
      await board.shows('body > [role=alert]', 'Redis cannot be reached');
      expect(await board.page.evaluate(() => document.elementFromPoint(600, 300).role)).toBe('alert');
      expect(await board.page.innerText('body')).toMatch(/^The queues cannot be shown[^\n]*$/);

      const named = await open(service, 'sale?id=gpu-0', { key });
      await named.shows('.notice', 'The key cannot be checked while Redis is away');
      const { call } = callerOf(service);
      const asked = ['queues', 'queues/api/queues', 'api/shops'].map((path) => call(`/admin/${path}`, { key }));
      expect((await Promise.all(asked)).map(({ status }) => status)).toEqual([200, 503, 503]);

      await primary.start();
      await named.shows('h1', 'Sale gpu-0');
      await named.page.close();
      await tab.shows('main', 'This shop is empty');
      await tab.shows('#status', 'Live');
      await board.page.locator('body > [role=alert]').waitFor({ state: 'detached' });
      await board.shows('a', 'other');
    });

    test('without a worker, says so, lets a hold expire, and shows how far a follower is behind', async () => {
      const worker = await serve(env);
      const client = clientOf(env);
      const tab = await open(service, 'order?shop=idle&id=brief', {});
      await tab.shows('main', 'no such order');
      await client.sendBatch([...sales(1), order('brief', 'ada', 'gpu-0', 1, { holdMs: 600_000 })]);
      await worker.stop();
      await redisOf(env).set(keysOf('idle').clock, 600_000);
      await tab.refreshed();
      await tab.shows('#status', 'No worker');
      await tab.shows('.page-name .badge', 'expired');

      const problem = JSON.stringify({ message: 'It answered 410', since: new Date().toISOString(), stopped: true });
      const follower = { ...afresh(), cursor: '0', target: 'https://crm.example', settings: '"SECRET"', problem };
      await changeFollower(redisOf(env), keysOf('idle'), 'webhook:crm', undefined, follower);
      await tab.visit('health?shop=idle');
      expect(await tab.facts()).toMatchObject({ Workers: '0', Memory: expect.stringMatching(/MiB/) });
      expect(await tab.rows('Followers')).toEqual([
        [
          'crm Webhook to https://crm.example',
          'stopped',
          expect.stringMatching(/^2 events, /),
          'None',
          expect.stringContaining('It answered 410'),
        ],
      ]);
      expect((await callerOf(service).call('/admin/api/shops/idle/health')).text).not.toContain('SECRET');

      await tab.visit('?shop=idle');
      await tab.shows('.attention', 'The webhook crm is stopped: It answered 410');

      await queueOf(env).pause();
      await serve(env);
      await tab.shows('#status', 'Queue paused');
    });
  });

  onlyWith(
    test,
    postgresFolder() && findProgram('openssl'),
    'PostgreSQL and openssl',
  )('runs on the private Redis, through its restart, with a mirror and a webhook on HTTPS', async () => {
    const [postgres, certificate] = await Promise.all([own(startPostgres()), privateCertificate()]);
    const { 'tls-cert-file': cert, 'tls-key-file': key } = certificate;
    const receiver = await startReceiver(undefined, { cert: readFileSync(cert), key: readFileSync(key) });
    const folder = temporaryFolder();
    const { url } = await serveIn(folder, {
      STOCKADE_POSTGRES_URL: postgres.url,
      STOCKADE_ARCHIVE_URL: postgres.url,
      STOCKADE_ARCHIVE_AFTER_MS: '100',
      NODE_EXTRA_CA_CERTS: cert,
    });
    const [REDIS_URL, apiKey] = ['redis-url', 'api-key'].map((name) =>
      readFileSync(join(folder, '.stockade', name), 'utf8').trim(),
    );
    const secret = await addWebhook({ name: 'main', target: { url: REDIS_URL } }, 'crm', receiver.url);
    const tab = await open({ url, apiKey }, '', { logsIn: true });
    await tab.act('New sale', { saleId: 'gpu', stock: '7' });

    // The command is in the queue when Redis dies, and the service starts that again by itself.
    const queue = queueOf({ REDIS_URL });
    await tab.beforeNextCommand(() => queue.pause());
    await tab.begin('Restock', { delta: '100' });
    await tab.preview();
    await tab.submit.click();
    await until(async () => (await queue.getJobs(['waiting', 'paused'])).some((job) => job?.name === 'adjust-stock'));
    const pidOfRedis = async () => Number(/process_id:(\d+)/.exec(await askRedis(REDIS_URL, 'INFO', 'server'))[1]);
    const killed = await pidOfRedis();
    process.kill(killed, 'SIGKILL');
    await until(async () => (await pidOfRedis().catch(() => killed)) !== killed);
    await queueOf({ REDIS_URL }).resume();
    await tab.shows('.toast', 'The stock was changed');
    await tab.shows('dd', '107');

    await until(() => receiver.events().length === 2);
    expect(verify(secret, receiver.taken.at(-1)).data).toMatchObject({ type: 'stock.adjusted', stock: 107 });
    await tab.visit('health');
    for (const target of ['Mirror to', `Webhook to ${receiver.url}`])
      await tab.shows('tr', new RegExp(`${target}.*runningNoneNone$`));
    expect(await postgres.query('select count(*)::int from stockade.events')).toEqual([{ count: 2 }]);
    expect(await tab.facts()).toMatchObject({ Workers: '1', 'Append-only file': 'On' });
    await tab.shows('.panel', /^Archiveonline.*Events moved2$/);
    expect(await tab.page.content()).not.toContain(postgres.password);
    await tab.page.close();
  });

  test('goes on through a failover, and an action that was tried during it acts once', async () => {
    const redis = await own(startSentinel({ downAfterMs: 600_000 }));
    const service = await spawn({ ...redis.env, STOCKADE_TIMEOUT_MS: '2000' });
    const client = clientOf(redis.env);
    await client.sendBatch(sales(1));
    const health = await open(service, 'health', {});
    expect((await health.rows('Replicas')).map((row) => row.join()).sort()).toEqual(
      redis.nodes
        .slice(1)
        .map(({ address }) => address)
        .sort()
        .map((address) => expect.stringMatching(`^${address},online,[\\d.]+ (Ki)?B,`)),
    );
    const primary = await redis.primaryOf();
    const key = await keysAt(`redis://${primary.address}`).create('support', ['read']);
    const { body } = await callerOf(service).call('/admin/api/shops/main/health', { key });
    expect(body.replicas.map(({ name }) => name)).toEqual(['Replica 1', 'Replica 2']);
    const tab = await open(service, 'sale?id=gpu-0', {});
    await tab.begin('Restock', { delta: '100' });
    await tab.preview();

    await tab.beforeNextCommand(() => primary.kill());
    await tab.submit.click();
    // The failover waits until the page has noticed the outage.
    await tab.shows('.notice', 'Not live');
    await tab.shows('dialog [role=alert]');
    for (const sentinel of redis.sentinels)
      await sentinel.call('SENTINEL', 'SET', 'stockade', 'down-after-milliseconds', 1_000);
    while (await tab.dialog.isVisible()) {
      await tab.page.evaluate(() => document.querySelector('dialog form')?.requestSubmit());
      await tab.page.locator('dialog [aria-disabled=true]').waitFor({ state: 'detached' });
      await tab.page.waitForEvent('requestfinished');
    }
    await tab.shows('dd', '107');
    await tab.shows('#status', 'Live');
    expect(await client.sale('gpu-0')).toMatchObject({ stock: 107 });
    await health.panel('Replicas').locator('tbody tr:only-child').waitFor();
  });
});
