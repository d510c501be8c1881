import { InjectQueue } from '@nestjs/bullmq';
import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { Queue } from 'bullmq';

export const QUEUE = 'stockade-{main}';

/** Through a plain queue, which needs no Stockade code. It neither validates nor waits for the result. */
@Controller('top-ups')
export class TopUpController {
  constructor(@InjectQueue(QUEUE) private readonly queue: Queue) {}

  @Post()
  @HttpCode(202)
  async topUp(@Body() { paymentId, userId, amount }: { paymentId: string; userId: string; amount: number }) {
    await this.queue.add('deposit', { id: paymentId, userId, amount });
    return { id: paymentId };
  }
}
