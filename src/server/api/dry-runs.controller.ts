import { Body, Controller, HttpCode, Param, Post, Req } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { isPluginType } from '../../contract/plugins.js';
import { isUnrecorded } from '../../contract/results.js';
import type { Shop } from '../core/shops.js';
import { sourceOf } from '../http/caller.js';
import { Problem } from '../http/problem.js';
import { ShopPipe } from '../http/shop-access.js';

/** A plug-in gives its facts for a command that takes effect, and perhaps only at that price. */
function withoutPluginFacts(result: object): object {
  const { id, type, status, results } = result as { id?: string; type: string; status: string; results?: object[] };
  if (status !== 'accepted') return result;
  if (isPluginType(type)) return { id, type, status };
  return results ? { ...result, results: results.map(withoutPluginFacts) } : result;
}

/**
 * A path of its own, which neither a proxy nor an earlier release can turn into a real command. `ApiModule` checks the
 * key.
 */
@Controller('v1/shops/:shop/dry-runs')
export class DryRunsController {
  @Post()
  @HttpCode(200)
  async run(@Param('shop', ShopPipe) shop: Shop, @Body() command: unknown, @Req() request: FastifyRequest) {
    const answer = await shop.dispatcher.dryRun(command, await sourceOf(request, shop, [command]));
    const { dryRun, result, random } = answer;
    if (result.status === 'rejected' && isUnrecorded(result))
      throw Problem.rejection(result.reason, result.message, result.id);
    // The effects tell of other users and orders, which is a read.
    return request.caller.scopes.includes('read') ? answer : { dryRun, result: withoutPluginFacts(result), random };
  }
}
