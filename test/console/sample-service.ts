import { startTestService } from '../../src/local/test-service.js';
import { sampleCommands } from './sample-shop.js';

export async function startSampleService({ settings = { STOCKADE_CURRENCY: 'EUR' } } = {}) {
  const service = await startTestService({ shops: ['main', 'empty'], settings });
  const results = await service.client.sendBatch(sampleCommands());
  const rejected = results.filter(({ status }) => status !== 'accepted').map(({ id }) => id);
  if (rejected.join() === 'greedy,wrong-voucher') return service;
  await service.stop();
  throw new Error(`The sample's ${rejected.join(', ')} were rejected`);
}
