import { BadRequestException, Body, ConflictException, Controller, Post } from '@nestjs/common';
import { ShopClient } from 'stockade/nest';

/** Through the client, which shares jobs between concurrent requests and waits for each result. */
@Controller('checkout')
export class CheckoutController {
  constructor(private readonly shop: ShopClient) {}

  @Post()
  async checkout(@Body() { cartId, userId, saleId }: { cartId: string; userId: string; saleId: string }) {
    // The id comes from the cart, so a second click, or a retry after an error, cannot order twice.
    const result = await this.shop.placeOrder({ id: cartId, userId, lines: [{ saleId, quantity: 1 }] });
    if (result.status === 'accepted') return { orderId: result.orderId, total: result.total };
    throw result.reason === 'invalid' ? new BadRequestException(result) : new ConflictException(result.reason);
  }
}
