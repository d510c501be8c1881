import { Body, Controller, Delete, Get, Inject, Module, Param, Post, Query, Req, Res, UseGuards } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { followersQuery } from '../../contract/followers.js';
import { QueryPipe } from '../api/query.pipe.js';
import { ReaderGuard } from '../http/api-keys.js';
import { ShopAdmin } from './shop-admin.js';

/** `ApiModule` checks the key of the routes that write. */
@Controller('v1/shops')
class ShopsController {
  constructor(@Inject(ShopAdmin) private readonly admin: ShopAdmin) {}

  @Get()
  @UseGuards(ReaderGuard)
  list(@Req() { caller }: FastifyRequest, @Query(new QueryPipe(followersQuery, 'keep')) query: object) {
    return this.admin.list(caller, query);
  }

  @Post()
  async add(@Body() body: unknown, @Res() reply: FastifyReply): Promise<void> {
    const answer = await this.admin.add(reply.request.caller, body);
    reply.code(answer.added ? 201 : 200).send(answer);
  }

  @Delete(':shop')
  remove(@Req() { caller }: FastifyRequest, @Param('shop') name: string) {
    return this.admin.remove(caller, name);
  }
}

@Module({ controllers: [ShopsController], providers: [ShopAdmin] })
export class ShopsModule {}
