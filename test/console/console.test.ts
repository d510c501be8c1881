import { startTestService } from '../../src/local/test-service.js';
import { describeInChromium } from '../http/chromium.js';
import { actions } from './actions.js';
import { useBrowser } from './browser.js';
import { confirmations } from './confirmations.js';
import { door } from './door.js';
import { forms } from './forms.js';
import { running } from './running.js';
import { sampleCommands } from './sample-shop.js';
import { usable } from './usable.js';
import { views } from './views.js';

/* These share a service, a browser and mostly a tab. Those that change the sample shop come after those that read it. */
describeInChromium('the console', () => {
  const service = {};
  beforeAll(async () => {
    const plugins = [new URL('gift-plugin.js', import.meta.url)];
    const settings = { STOCKADE_CURRENCY: 'EUR' };
    Object.assign(service, await startTestService({ shops: ['main', 'empty', 'new', 'gifts'], plugins, settings }));
    const results = await service.client.sendBatch(sampleCommands());
    const rejected = results.filter(({ status }) => status !== 'accepted');
    expect(rejected.map(({ id }) => id)).toEqual(['greedy', 'wrong-voucher']);
  });
  const open = useBrowser();
  afterAll(() => service.stop?.());

  for (const part of [views, usable, actions, forms, confirmations, door, running])
    describe(part.name, () => part(open, service));
});
