import { Body, Controller, Get, HttpCode, Inject, Post, Query, Req, UseGuards } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { followersQuery } from '../../contract/followers.js';
import { shopBody } from '../../contract/shops.js';
import { QueryPipe } from '../api/query.pipe.js';
import { OperatorGuard } from '../http/api-keys.js';
import { ShopAdmin } from '../shops/shop-admin.js';

/** What `/v1/shops` does, for a browser's password. */
@Controller('admin/api/shop-list')
@UseGuards(OperatorGuard)
export class ShopListController {
  constructor(@Inject(ShopAdmin) private readonly admin: ShopAdmin) {}

  @Get()
  list(@Req() { caller }: FastifyRequest, @Query(new QueryPipe(followersQuery, 'ignore')) query: object) {
    return this.admin.list(caller, query);
  }

  @Post('add')
  @HttpCode(200)
  add(@Req() { caller }: FastifyRequest, @Body() body: unknown) {
    return this.admin.add(caller, body);
  }

  @Post('remove')
  @HttpCode(200)
  remove(@Req() { caller }: FastifyRequest, @Body() body: unknown) {
    return this.admin.remove(caller, shopBody.safeParse(body).data?.name ?? '');
  }
}
