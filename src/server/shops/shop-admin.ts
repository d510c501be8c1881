import { Inject, Injectable } from '@nestjs/common';
import { unavailable } from '../../client/errors.js';
import { StockadeError } from '../../contract/errors.js';
import { followersQuery } from '../../contract/followers.js';
import { SHOP_NAME } from '../../contract/names.js';
import { shopBody } from '../../contract/shops.js';
import type { Settings } from '../../settings/service.js';
import { pageByName } from '../api/query.pipe.js';
import { Shops } from '../core/shops.js';
import { SETTINGS } from '../core/tokens.js';
import type { Caller } from '../http/caller.js';
import { checked, Problem, quoted } from '../http/problem.js';
import { addShop, listShops } from './listing.js';
import { removeShop } from './removal.js';

const MAIN_ONLY = new Problem('forbidden', 'Only the main key, STOCKADE_API_KEY, may list, add and remove shops');

function refuse(error: unknown): never {
  throw error instanceof StockadeError && error.code === 'invalid'
    ? new Problem('invalid', error.message)
    : unavailable(error);
}

/** Lists, adds and removes shops for a request. This process has taken a change up by the time that it answers. */
@Injectable()
export class ShopAdmin {
  constructor(
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(Shops) private readonly shops: Shops,
  ) {}

  async list(caller: Caller, query: unknown) {
    if (!caller.isMain) throw MAIN_ONLY;
    const paging = checked(followersQuery, query);
    return pageByName(await listShops(this.settings.redis).catch(refuse), paging);
  }

  async add(caller: Caller, body: unknown) {
    if (!caller.isMain) throw MAIN_ONLY;
    const { name } = checked(shopBody, body);
    const added = await addShop(this.settings.redis, name).catch(refuse);
    await this.shops.refresh().catch(refuse);
    return { name, added };
  }

  async remove(caller: Caller, name: string) {
    if (!caller.isMain) throw MAIN_ONLY;
    const removed = SHOP_NAME.test(name) && (await removeShop(this.settings.redis, name, this.settings).catch(refuse));
    if (!removed) throw new Problem('unknown_shop', `There is no shop ${quoted(name)}`);
    // The shop is gone whether or not the list can be read now.
    await this.shops.refresh().catch(() => undefined);
    return { name, removed };
  }
}
