import { Body, Controller, Get, HttpCode, Inject, Param, Post, Query, Req, Res, UseGuards } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { lists, lookUps } from '../../contract/reads.js';
import { id as idSchema, isoTime } from '../../contract/values.js';
import { readRow } from '../../store/read.js';
import { fees, MARKET } from '../../tables/items.js';
import { readManifests } from '../../tables/reads/plugins.js';
import { rejections } from '../../tables/rejections.js';
import { QueryPipe } from '../api/query.pipe.js';
import { ReadsService } from '../api/reads.service.js';
import type { Shop } from '../core/shops.js';
import { OperatorGuard } from '../http/api-keys.js';
import { sourceOf } from '../http/caller.js';
import { Drain } from '../http/drain.js';
import { checked, Problem } from '../http/problem.js';
import { readTables, ShopPipe } from '../http/shop-access.js';
import { addToFound, addToPage } from './additions.js';
import type { Fee, Plugin, Rejection } from './answers.js';

const reads = new Map(
  [...Object.values(lookUps), ...Object.values(lists)].map((read) => [
    read.name as string,
    { read, pipe: new QueryPipe(read.query, 'ignore') },
  ]),
);

/**
 * The contract's reads and commands for a browser, whose password /v1 never takes. A missing thing and a rejection
 * are answers here, since a browser logs any other status as an error.
 */
@Controller('admin/api/shops/:shop')
@UseGuards(OperatorGuard)
export class ContractController {
  constructor(
    @Inject(ReadsService) private readonly reads: ReadsService,
    @Inject(Drain) private readonly drain: Drain,
  ) {}

  @Get('rejection')
  async rejection(@Param('shop', ShopPipe) shop: Shop, @Query('id') id: unknown): Promise<{ found?: Rejection }> {
    const key = checked(idSchema, id);
    const row = await readTables(shop, (redis, keys) => readRow(redis, keys, rejections, key));
    return { found: row && { at: isoTime(row.atMs), userId: row.userId } };
  }

  @Get('fee')
  async fee(@Param('shop', ShopPipe) shop: Shop): Promise<{ found?: Fee }> {
    const row = await readTables(shop, (redis, keys) => readRow(redis, keys, fees, MARKET));
    return { found: row && { basisPoints: row.basisPoints, userId: row.userId } };
  }

  /** Not even the name of a private table is given away. */
  @Get('plugins')
  async plugins(@Param('shop', ShopPipe) shop: Shop): Promise<Plugin[]> {
    return (await readTables(shop, readManifests)).map(({ name, version, commands, tables }) => {
      const readable = Object.entries(tables).filter(([, table]) => table.readable);
      return { name, version, commands, tables: Object.fromEntries(readable) };
    });
  }

  @Get(':read')
  async read(
    @Param('shop', ShopPipe) shop: Shop,
    @Param('read') name: string,
    @Query() query: Record<string, string>,
    @Res({ passthrough: true }) reply: FastifyReply,
  ) {
    const { read, pipe } = reads.get(name) ?? {};
    if (!read || !pipe) throw new Problem('not_found', 'There is no such read');
    const given = pipe.transform(query);
    if (read.kind === 'lookUp') {
      const found = await this.reads.lookUp(shop, read.name, query.id!, given, reply);
      return { found: addToFound(read.name, found) };
    }
    const page = addToPage(read.name, await this.reads.list(shop, read.name, given, reply));
    // The key may have been revoked while the read waited.
    reply.request.caller.require('read');
    return page;
  }

  @Post('commands')
  @HttpCode(200)
  send(@Param('shop', ShopPipe) shop: Shop, @Body() command: unknown, @Req() request: FastifyRequest) {
    const allowed = Promise.resolve(sourceOf(request, shop, [command]));
    this.drain.commandsInFlight++;
    return allowed.then((source) => shop.dispatcher.send(command, source)).finally(() => this.drain.commandsInFlight--);
  }

  @Post('dry-runs')
  @HttpCode(200)
  async dryRun(@Param('shop', ShopPipe) shop: Shop, @Body() command: unknown, @Req() request: FastifyRequest) {
    return shop.dispatcher.dryRun(command, await sourceOf(request, shop, [command]));
  }
}
