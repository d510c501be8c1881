import type { Charge } from '../../contract/subjects/orders.js';
import type { Order } from '../../tables/orders.js';
import { allLinesOf } from './contradictions.js';
import { quote } from './findings.js';
import { type Inspection, Topic } from './inspection.js';

/** A refund gives back a unit's price. So a charge cannot be over-refunded if it equals the prices of all its units. */
export class Payments {
  private readonly shelves: string[] = [];
  /** By the order that was paid: each of its parts, unless it has never changed. */
  private readonly shares: Topic;

  constructor(private readonly audit: Inspection) {
    this.shares = new Topic(audit.snapshot.spill, this.shelves);
  }

  /** For an order whose sales are there. */
  enter(order: Order): void {
    const { orderId, payment, paidOrderId } = order;
    if (!payment) return;
    let share = 0;
    for (const { saleId, quantity, price } of allLinesOf(order)) {
      if (this.audit.sales.get(saleId)!.payment !== 'wallet') share += quantity * price;
    }
    if (paidOrderId === undefined && !order.placed) this.compare(orderId, payment, share, false);
    else this.shares.tell(paidOrderId ?? orderId, [payment.ref, payment.amount, share].join('\t'));
  }

  check(mayLackParts: boolean): void {
    for (const partition of this.audit.snapshot.spill.partitions(this.shelves)) {
      for (const [orderId, notes] of this.shares.notesIn(partition)) {
        const parts = notes.map((note) => note.split('\t'));
        const [ref = '', amount] = parts[0]!;
        const total = parts.reduce((sum, [, , share]) => sum + Number(share), 0);
        if (parts.some((part) => part[0] !== ref || part[1] !== amount)) {
          this.audit.findings.add('payments', `The orders split from ${quote(orderId)} disagree on their payment`);
        } else this.compare(orderId, { ref, amount: Number(amount) }, total, mayLackParts);
      }
    }
  }

  private compare(orderId: string, { ref, amount }: Charge, total: number, mayLackParts: boolean): void {
    if (total === amount || (total < amount && mayLackParts)) return;
    const problem = `paid ${amount} for order ${quote(orderId)}, and its refunds would come to ${total}`;
    this.audit.findings.add('payments', `Charge ${quote(ref)} ${problem}`);
  }
}
