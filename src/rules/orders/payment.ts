import type { Charge } from '../../contract/subjects/orders.js';
import type { Order } from '../../tables/orders.js';
import { reject } from '../rule.js';

/*
 * A caller whose payment is rejected releases the charge. So a command that repeats the charge which paid an order is
 * always accepted, whatever has become of the order since.
 */

export const isPaidBy = (order: Order | undefined, payment: Charge | undefined): order is Order =>
  payment !== undefined && order?.payment?.ref === payment.ref;

export const checkUnpaid = (order: Order | undefined, payment: Charge | undefined) =>
  payment && order?.payment && reject('already_paid', { orderId: order.orderId });

export const checkAmount = (payment: Charge | undefined, due: number) =>
  payment && payment.amount !== due ? reject('wrong_amount', { amount: payment.amount, due }) : undefined;
