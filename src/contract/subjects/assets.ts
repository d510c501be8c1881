import { command, event, lookUp, number, reason, text, view } from '../declare.js';
import { id } from '../values.js';

const assetExists = reason('asset_exists', 'The asset already exists.', { assetId: text });

export const assets = [
  command('create-asset', {
    summary: 'Create an asset: something that is counted, such as a second currency.',
    scope: 'mint',
    fields: { assetId: id },
    accepted: { assetId: text },
    reasons: [assetExists],
  }),

  event('asset.created', '`create-asset`', { assetId: text }),

  lookUp('asset', {
    summary: 'Read one asset.',
    view: view('Asset', { assetId: text, supply: number.describe('How many units exist.') }),
  }),
];
