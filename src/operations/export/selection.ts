import type { OrderState, OrderView } from '../../contract/subjects/orders.js';

/** What to export. Times are in UTC, spelled as in orders and events, so they compare as text. */
export interface Selection {
  sale?: string | undefined;
  since?: string | undefined;
  until?: string | undefined;
  /** For orders. */
  state?: OrderState | undefined;
  /** For events: a cursor. */
  after?: string | undefined;
  /** For holdings. */
  asset?: string | undefined;
}

/** One step of an export: what it found, and how far it is through all that it must look at. */
export interface ExportPage<T> {
  items: T[];
  done: number;
  total?: number;
}

export const inPeriod = (time: string, { since, until }: Selection) =>
  !(since && time < since) && !(until && time >= until);

export const hasSale = ({ lines, refundedLines = [] }: OrderView, sale: string) =>
  [...lines, ...refundedLines].some(({ saleId }) => saleId === sale);
