import { Body, Controller, Get, HttpCode, Param, Post, Query, Req, UseGuards } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Page } from '../../contract/reads.js';
import { typedVoucher } from '../../contract/subjects/promotions.js';
import { id } from '../../contract/values.js';
import { voucherKeys } from '../../rules/promotions/spelling.js';
import { lexRange, pair } from '../../store/ids.js';
import { readCursor, writeCursor } from '../../store/paging.js';
import { readRows } from '../../store/read.js';
import { pairsIn } from '../../store/walk.js';
import { vouchers } from '../../tables/promotions.js';
import { quotas, seats } from '../../tables/quotas.js';
import { viewSeat } from '../../tables/reads/catalogue.js';
import { users } from '../../tables/users.js';
import { QueryPipe } from '../api/query.pipe.js';
import type { Shop } from '../core/shops.js';
import { OperatorGuard } from '../http/api-keys.js';
import { checked } from '../http/problem.js';
import { readTables, ShopPipe } from '../http/shop-access.js';
import type { FoundSeat, FoundVoucher } from './answers.js';

/** What has no index is looked for in short calls, and a page ends after so many. */
const SEARCH = { perCall: 2_000, calls: 10 };

const searchQuery = z.object({ id, cursor: z.string().optional(), limit: z.int().min(1).max(100).default(25) });
const searchPipe = new QueryPipe(searchQuery, 'ignore');

/** Finds what the contract's reads cannot find by an id alone. */
@Controller('admin/api/shops/:shop')
@UseGuards(OperatorGuard)
export class SearchController {
  /** The seats of this name, in any quota. */
  @Get('seats-named')
  seats(@Param('shop', ShopPipe) shop: Shop, @Query(searchPipe) query: object): Promise<Page<FoundSeat>> {
    const { id: seat, cursor, limit } = checked(searchQuery, query);
    const { seated } = quotas.indexes;
    let after = readCursor('seated', cursor);
    return readTables(shop, async (redis, keys) => {
      const items: FoundSeat[] = [];
      for (let call = 0; call < SEARCH.calls && items.length < limit; call++) {
        const range = lexRange('', after && pair('', after));
        const ids = (await redis.zrangebylex(seated.key(keys), ...range, 'LIMIT', 0, SEARCH.perCall)).map(seated.keyIn);
        const found = await readRows(
          redis,
          keys,
          seats,
          ids.map((quotaId) => pair(quotaId, seat)),
        );
        for (const row of found.values()) items.push({ quotaId: row.quotaId, ...viewSeat(row) });
        if (ids.length < SEARCH.perCall && items.length <= limit) return { items, cursor: null };
        after = items[limit - 1]?.quotaId ?? ids.at(-1);
      }
      return { items: items.slice(0, limit), cursor: writeCursor('seated', after!) };
    });
  }

  /** The ids that begin like this, in no order. Unlike `users`, it finds those who have no wallet, whom no index has. */
  @Get('buyers')
  buyers(@Param('shop', ShopPipe) shop: Shop, @Query(searchPipe) query: object): Promise<Page<string>> {
    const { id: prefix, cursor, limit } = checked(searchQuery, query);
    const pattern = `${prefix.replace(/[*?[\]\\]/g, '\\$&')}*`;
    let at = readCursor('buyers', cursor) ?? '0';
    return readTables(shop, async (redis, keys) => {
      const items: string[] = [];
      for (let call = 0; call < SEARCH.calls && items.length < limit; call++) {
        const [next, flat] = await redis.hscan(users.key(keys), at, 'MATCH', pattern, 'COUNT', SEARCH.perCall);
        items.push(...pairsIn(flat).map(([userId]) => userId));
        if ((at = next) === '0') break;
      }
      return { items: items.slice(0, limit), cursor: at === '0' ? null : writeCursor('buyers', at) };
    });
  }

  /** A voucher is worth money, so a key that only reads may not try guesses. */
  @Post('voucher')
  @HttpCode(200)
  voucher(@Param('shop', ShopPipe) shop: Shop, @Body() body: unknown, @Req() { caller }: FastifyRequest) {
    caller.require('manage');
    const { code } = checked(z.object({ code: typedVoucher }), body);
    return readTables(shop, async (redis, keys): Promise<{ found?: FoundVoucher }> => {
      const [row] = (await readRows(redis, keys, vouchers, voucherKeys(code))).values();
      return { found: row && { promotionId: row.promotionId, uses: row.uses } };
    });
  }
}
