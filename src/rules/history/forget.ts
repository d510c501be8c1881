import type { Draft } from '../../store/draft.js';
import { shoppers } from '../users/shoppers.js';
import { listOf, numbersIn } from './pages.js';

export const listAfter = (numbers: number[], prunedTo: number) => listOf(numbers.filter((number) => number > prunedTo));

/** Takes pruned events out of the end of a history, which rides in its user's `shoppers` value. */
export function forgetEvents(draft: Draft, userId: string, prunedTo: number) {
  const shopper = shoppers(draft).edit(userId);
  shopper.events = listAfter(numbersIn(shopper.events), prunedTo);
  shopper.oldEvents &&= listAfter(numbersIn(shopper.oldEvents), prunedTo);
  return shopper;
}
