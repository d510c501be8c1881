import { Controller, Get, Inject, Param, Query, UseGuards } from '@nestjs/common';
import type { Redis } from 'ioredis';
import { z } from 'zod';
import { bounded } from '../../contract/declare.js';
import type { Keys } from '../../contract/names.js';
import { lists, type Page, type Query as ReadQuery } from '../../contract/reads.js';
import { choice, id as idSchema } from '../../contract/values.js';
import { shopNowMs } from '../../redis/clock.js';
import { writeCursor } from '../../store/paging.js';
import { type Seat, seats } from '../../tables/quotas.js';
import { groupAs } from '../../tables/reads/declare.js';
import { listSales, salesAs } from '../../tables/reads/sales.js';
import { QueryPipe } from '../api/query.pipe.js';
import { type Shop, Shops } from '../core/shops.js';
import { OperatorGuard } from '../http/api-keys.js';
import { checked } from '../http/problem.js';
import { readTables, ShopPipe, withSession } from '../http/shop-access.js';
import { FigureReader } from '../metrics/figures.js';
import { readTakings } from '../metrics/takings.js';
import { SALE_STATES, type SeatMap, type Selling } from './answers.js';
import { salesInState, withState } from './sale-states.js';

const SALES_AT_A_GLANCE = 10;

const saleState = z.object({ state: choice(...SALE_STATES).optional() });
const takingsQuery = z.object({
  span: choice('hour', 'day', 'month'),
  hoursAhead: z.coerce.number().pipe(bounded(-12, 14)),
});

/** A page of a quota's seats, as one map. It ends with a whole row, unless that is all that it has. */
async function readSeatMap(redis: Redis, keys: Keys, query: ReadQuery<'seats'>): Promise<Page<SeatMap>> {
  const index = seats.indexes[query.state ?? 'all'];
  let { items, cursor } = await groupAs('seats', index, (seat: Seat) => seat, { by: 'quotaId' })(redis, keys, query);
  const lastRow = cursor ? items.at(-1)!.row : undefined;
  const end = lastRow === undefined ? 0 : items.findLastIndex(({ row }) => row !== lastRow) + 1;
  if (end > 0) [items, cursor] = [items.slice(0, end), writeCursor('seats', index.entriesOf(items[end - 1]!)[0]!)];

  const rows = new Map<string | undefined, SeatMap[number]>();
  for (const { row, seat, state, orderId, place } of items) {
    if (!rows.has(row)) rows.set(row, { row, seats: [] });
    rows.get(row)!.seats.push({ seat, state, orderId, place });
  }
  return { items: rows.size > 0 ? [[...rows.values()]] : [], cursor };
}

/** What a shop sells, and how that is going. `sale` and `sales` are the contract's reads, with each sale's state. */
@Controller('admin/api/shops/:shop')
@UseGuards(OperatorGuard)
export class SalesController {
  private readonly readers: ReadonlyMap<string, FigureReader>;

  constructor(@Inject(Shops) shops: Shops) {
    this.readers = shops.each(({ link }) => new FigureReader(link));
  }

  @Get('sale')
  sale(@Param('shop', ShopPipe) shop: Shop, @Query() query: object) {
    const { id } = checked(z.object({ id: idSchema }), query);
    return readTables(shop, async (redis, keys) => {
      const [found = null] = await salesAs(withState(await shopNowMs(redis, keys)))(redis, keys, [id]);
      return { found };
    });
  }

  @Get('sales')
  sales(
    @Param('shop', ShopPipe) shop: Shop,
    @Query(new QueryPipe(lists.sales.query, 'ignore')) given: object,
    @Query() all: object,
  ) {
    const [query, { state }] = [checked(lists.sales.query, given), checked(saleState, all)];
    return readTables(shop, async (redis, keys) => {
      const nowMs = await shopNowMs(redis, keys);
      return state ? salesInState(redis, keys, query, state, nowMs) : listSales(redis, keys, query, withState(nowMs));
    });
  }

  @Get('figures')
  async figures(@Param('shop', ShopPipe) shop: Shop) {
    return withSession(shop, () => this.readers.get(shop.name)!.read());
  }

  /** The busiest sales, and after them the first others. */
  @Get('selling')
  selling(@Param('shop', ShopPipe) shop: Shop): Promise<Selling[]> {
    return readTables(shop, async (redis, keys) => {
      const [{ busiest }, nowMs] = await Promise.all([this.readers.get(shop.name)!.read(), shopNowMs(redis, keys)]);
      const counts = new Map(busiest);
      const [busy, { items: first }] = await Promise.all([
        salesAs(withState(nowMs))(redis, keys, [...counts.keys()]),
        listSales(redis, keys, { limit: SALES_AT_A_GLANCE }, withState(nowMs)),
      ]);
      const shown = [...busy, ...first.filter(({ saleId }) => !counts.has(saleId))].slice(0, SALES_AT_A_GLANCE);
      return shown.map((sale) => ({ ...sale, newOrders: counts.get(sale.saleId) ?? 0 }));
    });
  }

  @Get('takings')
  takings(@Param('shop', ShopPipe) shop: Shop, @Query() query: object) {
    const { span, hoursAhead } = checked(takingsQuery, query);
    return readTables(shop, (redis, keys) => readTakings(redis, keys, span, hoursAhead));
  }

  @Get('seat-map')
  seatMap(@Param('shop', ShopPipe) shop: Shop, @Query(new QueryPipe(lists.seats.query, 'ignore')) given: object) {
    const query = checked(lists.seats.query, given);
    return readTables(shop, (redis, keys) => readSeatMap(redis, keys, query));
  }
}
