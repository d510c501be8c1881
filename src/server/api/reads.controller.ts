import { Controller, Get, Inject, Param, Query, Res, type Type, UseGuards } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { type Lists, lists, type LookUps, lookUps } from '../../contract/reads.js';
import type { Shop } from '../core/shops.js';
import { ApiKeys, ReaderGuard } from '../http/api-keys.js';
import { Problem } from '../http/problem.js';
import { ShopPipe } from '../http/shop-access.js';
import { QueryPipe } from './query.pipe.js';
import { ReadsService } from './reads.service.js';

function lookUpController({ name, path, query }: LookUps[keyof LookUps]): Type {
  @Controller(`v1/shops/:shop/${path}`)
  @UseGuards(ReaderGuard)
  class LookUpController {
    constructor(@Inject(ReadsService) private readonly reads: ReadsService) {}

    // A named parameter cannot be empty, as the path's id is when the query has it.
    @Get('*')
    async get(
      @Param('shop', ShopPipe) shop: Shop,
      @Param('*') inPath: string,
      @Query('id') inQuery: string,
      @Query(new QueryPipe(query, 'ignore')) options: object,
      @Res({ passthrough: true }) reply: FastifyReply,
    ) {
      const id = inPath || inQuery;
      const found = await this.reads.lookUp(shop, name, id, options, reply);
      if (!found) throw new Problem('not_found', `There is no ${name} with the id ${JSON.stringify(id)}`, { id });
      return found;
    }
  }
  return LookUpController;
}

function listController({ name, path, query }: Lists[keyof Lists]): Type {
  @Controller(`v1/shops/:shop/${path}`)
  @UseGuards(ReaderGuard)
  class ListController {
    constructor(
      @Inject(ReadsService) private readonly reads: ReadsService,
      @Inject(ApiKeys) private readonly keys: ApiKeys,
    ) {}

    @Get()
    async get(
      @Param('shop', ShopPipe) shop: Shop,
      @Query(new QueryPipe(query, 'keep')) given: object,
      @Res({ passthrough: true }) reply: FastifyReply,
    ) {
      const page = await this.reads.list(shop, name, given, reply);
      // The key may have been revoked while the read waited.
      const refusal = await this.keys.refusal('reader', reply.request);
      if (refusal) throw refusal;
      if (page === null) throw new Problem('not_found', `There is no such ${name}`);
      return page;
    }
  }
  return ListController;
}

/** A controller for each read that the contract declares. */
export const readControllers = [
  ...Object.values(lookUps).map(lookUpController),
  ...Object.values(lists).map(listController),
];
