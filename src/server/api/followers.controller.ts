import {
  Body,
  type CanActivate,
  Controller,
  Get,
  HttpCode,
  Param,
  Post,
  Query,
  Req,
  type Type,
  UseGuards,
} from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import type { Redis } from 'ioredis';
import { followersQuery, parkedQuery, PARKING_KINDS, type ParkingKind, releaseBody } from '../../contract/followers.js';
import { type Keys, keysOf } from '../../contract/names.js';
import { type FollowerId, listFollowers, readFollower } from '../../store/followers.js';
import { readParked, releaseParked } from '../../store/parking.js';
import type { Shop } from '../core/shops.js';
import { checked, Problem, quoted } from '../http/problem.js';
import { ShopPipe, withSession } from '../http/shop-access.js';
import { pageByName, QueryPipe } from './query.pipe.js';

function followersController(kind: ParkingKind, base: string, guard: Type<CanActivate>): Type {
  /** Runs work on one follower, and resolves once no failover can take it back. */
  async function onFollower<T>(
    shop: Shop,
    name: string,
    work: (redis: Redis, keys: Keys, id: FollowerId) => Promise<T>,
  ) {
    const [keys, id] = [keysOf(shop.name), `${kind}:${name}` as const];
    const answer = await withSession(shop, async (session) => {
      const done = (await readFollower(session.redis, keys, id)) && (await work(session.redis, keys, id));
      await session.fenced();
      return done;
    });
    if (!answer) throw new Problem('not_found', `There is no ${kind} ${quoted(name)}`);
    return answer;
  }

  function release(action: 'retry' | 'discard', shop: Shop, name: string, body: unknown, { caller }: FastifyRequest) {
    caller.require('manage');
    const { event } = checked(releaseBody, body ?? {});
    return onFollower(shop, name, async (...on) => ({ events: await releaseParked(...on, action, event) }));
  }

  /** The module that has it checks the key of the routes that write. */
  @Controller(`${base}/shops/:shop/${kind}s`)
  class FollowersController {
    @Get()
    @UseGuards(guard)
    async list(@Param('shop', ShopPipe) shop: Shop, @Query(new QueryPipe(followersQuery, 'keep')) query: object) {
      const paging = checked(followersQuery, query);
      const all = await withSession(shop, ({ redis }) => listFollowers(redis, keysOf(shop.name)));
      const ofKind = all.filter((it) => it.kind === kind);
      return pageByName(ofKind, paging);
    }

    @Get(':name/parked')
    @UseGuards(guard)
    parked(
      @Param('shop', ShopPipe) shop: Shop,
      @Param('name') name: string,
      @Query(new QueryPipe(parkedQuery, 'keep')) query: object,
    ) {
      const { cursor = 0, limit } = checked(parkedQuery, query);
      return onFollower(shop, name, async (...on) => {
        const found = await readParked(...on, cursor, limit + 1);
        return { items: found.slice(0, limit), cursor: found.length > limit ? found[limit - 1]!.cursor : null };
      });
    }

    @Post(':name/retry')
    @HttpCode(200)
    retry(
      @Param('shop', ShopPipe) shop: Shop,
      @Param('name') name: string,
      @Body() body: unknown,
      @Req() request: FastifyRequest,
    ) {
      return release('retry', shop, name, body, request);
    }

    @Post(':name/discard')
    @HttpCode(200)
    discard(
      @Param('shop', ShopPipe) shop: Shop,
      @Param('name') name: string,
      @Body() body: unknown,
      @Req() request: FastifyRequest,
    ) {
      return release('discard', shop, name, body, request);
    }
  }
  return FollowersController;
}

/** The API and the console have the same routes, for different callers. */
export const followersControllers = (base: string, guard: Type<CanActivate>) =>
  PARKING_KINDS.map((kind) => followersController(kind, base, guard));
