import type { Draft } from '../../store/draft.js';
import { WORK } from '../../store/workspace.js';
import { type Line, type Order, totalOf, unitsOf } from '../../tables/orders.js';
import { sales } from '../../tables/sales.js';
import { reject } from '../rule.js';

/* Dividing an order's units, to refund, transfer or fulfil some of them. */

export type Asked = Pick<Line, 'saleId' | 'quantity' | 'seats'> & { together?: boolean | undefined };

/** A line with the codes that were issued for it. */
export interface Units extends Line {
  readonly codes?: readonly string[] | undefined;
}

/** An order's units in two parts. */
export interface Split {
  taken: Units[];
  kept: Units[];
}

/** What is asked of each sale, however many lines name it. */
export function mergeLines(lines: readonly Asked[]): readonly Asked[] {
  if (lines.every(({ saleId }, i) => lines.findIndex((line) => line.saleId === saleId) === i)) return lines;
  const merged = new Map<string, Asked>();
  for (const { saleId, quantity, seats, together } of lines) {
    const earlier = merged.get(saleId);
    merged.set(saleId, {
      saleId,
      quantity: (earlier?.quantity ?? 0) + quantity,
      seats: earlier?.seats ? [...earlier.seats, ...(seats ?? [])] : seats,
      together: earlier?.together ?? together,
    });
  }
  return [...merged.values()];
}

export const linesFor = (lines: readonly Line[], saleId: string) => lines.filter((line) => line.saleId === saleId);

export const seatsOf = (lines: readonly Line[]) => lines.flatMap(({ seats = [] }) => seats);

/** Whether units of two lines belong on one. */
export const isAlike = (one: Line, other: Line) => one.saleId === other.saleId && one.price === other.price;

export function lineOf({ saleId, quantity, price, seats, fulfilled, fulfilledSeats, uncovered }: Line): Line {
  return { saleId, quantity, price, seats, fulfilled, fulfilledSeats, uncovered };
}

/** Deals seats out to the lines of one sale. */
export function withSeats(lines: readonly Line[], seats: readonly string[] | undefined): Line[] {
  let dealt = 0;
  return lines.map((line) => ({ ...line, seats: seats?.slice(dealt, (dealt += line.quantity)) }));
}

/** Going over an order's units changes no row, so nothing else counts it toward the commit's bound. */
export function countWork(draft: Draft, { lines, codes = [] }: Order): void {
  draft.work += WORK.look * codes.length;
  for (const { seats = [] } of lines) draft.work += WORK.line + WORK.look * seats.length;
}

export function checkInOrder({ orderId, lines }: Order, asked: readonly Asked[]) {
  for (const { saleId, quantity: wanted, seats: named = [] } of mergeLines(asked)) {
    const ofSale = linesFor(lines, saleId);
    const quantity = unitsOf(ofSale);
    if (wanted > quantity) return reject('not_in_order', { orderId, saleId, quantity });
    const left = new Set(seatsOf(ofSale));
    const seat = named.find((name) => !left.delete(name));
    if (seat !== undefined) return reject('not_in_order', { orderId, saleId, quantity, seat });
  }
  return undefined;
}

export function checkUnfulfilled({ orderId }: Order, lines: readonly Line[]) {
  const found = lines.find(({ fulfilled }) => fulfilled);
  const seat = found?.fulfilledSeats?.[0];
  return found && reject('already_fulfilled', { orderId, saleId: found.saleId, ...(seat !== undefined && { seat }) });
}

/** The units of a line that are fulfilled, or those that are not. Only units with seats or codes have `places`. */
interface Lot {
  line: Units;
  isFulfilled: boolean;
  size: number;
  places: number[] | undefined;
  taken: number;
}

function lotsOf(line: Units): Lot[] {
  const { quantity, seats, codes, fulfilled = 0 } = line;
  const fulfilledSeats = new Set(line.fulfilledSeats);
  const isFulfilledAt = (place: number) => (seats ? fulfilledSeats.has(seats[place]!) : place < fulfilled);
  return [false, true].map((isFulfilled) => ({
    line,
    isFulfilled,
    size: isFulfilled ? fulfilled : quantity - fulfilled,
    places: (seats ?? codes)?.map((_, place) => place).filter((place) => isFulfilledAt(place) === isFulfilled),
    taken: 0,
  }));
}

/**
 * Takes the units whose seats are named, and then the last ones. In each lot, those that are taken end its `places`.
 */
function take(lots: Lot[], { quantity, seats = [] }: Asked, fulfilledFirst: boolean): void {
  const named = new Set(seats);
  for (const lot of named.size > 0 ? lots : []) {
    const isNamed = (place: number) => named.has(lot.line.seats![place]!);
    const places = lot.places!.filter(isNamed);
    lot.places = lot.places!.filter((place) => !isNamed(place)).concat(places);
    lot.taken = places.length;
  }
  let more = quantity - named.size;
  for (const isFulfilled of [fulfilledFirst, !fulfilledFirst]) {
    for (const lot of lots.filter((it) => it.isFulfilled === isFulfilled).reverse()) {
      const count = Math.min(more, lot.size - lot.taken);
      lot.taken += count;
      more -= count;
    }
  }
}

/** What is taken of a line, or what it keeps. Each code stays with its seat. */
function partOf([open, done]: Lot[], isTaken: boolean): Units {
  const { saleId, price, seats, codes, uncovered } = open!.line;
  const count = ({ size, taken }: Lot) => (isTaken ? taken : size - taken);
  const placesIn = ({ places = [], size, taken }: Lot) =>
    isTaken ? places.slice(size - taken) : places.slice(0, size - taken);
  const at = (all: readonly string[] | undefined, ...lots: Lot[]) =>
    all &&
    lots
      .flatMap(placesIn)
      .sort((a, b) => a - b)
      .map((place) => all[place]!);
  const [quantity, fulfilled] = [count(open!) + count(done!), count(done!) || undefined];
  return {
    saleId,
    quantity,
    price,
    seats: at(seats, open!, done!),
    fulfilled,
    fulfilledSeats: fulfilled === undefined ? undefined : at(seats, done!),
    uncovered: uncovered && Math.min(uncovered, quantity),
    codes: at(codes, open!, done!),
  };
}

/** Divides a confirmed order that has what is asked. Units that are not fulfilled go first, unless `fulfilledFirst`. */
export function splitUnits(draft: Draft, order: Order, asked: readonly Asked[], fulfilledFirst = false): Split {
  const codes = [...(order.codes ?? [])];
  const withCodes = (line: Line) =>
    order.codes && sales(draft).require(line.saleId).kind === 'codes'
      ? { ...line, codes: codes.splice(0, line.quantity) }
      : line;
  const byLine = order.lines.map((line) => lotsOf(withCodes(line)));
  const lots = byLine.flat();
  for (const wanted of mergeLines(asked))
    take(
      lots.filter(({ line }) => line.saleId === wanted.saleId),
      wanted,
      fulfilledFirst,
    );
  const parts = (isTaken: boolean) => byLine.map((its) => partOf(its, isTaken)).filter(({ quantity }) => quantity > 0);
  return { taken: parts(true), kept: parts(false) };
}

export const walletTotalOf = (draft: Draft, lines: readonly Line[]) =>
  totalOf(lines.filter(({ saleId }) => sales(draft).require(saleId).payment === 'wallet'));

/** The fields of an order that has just these units. */
export function fieldsWith(draft: Draft, units: readonly Units[]) {
  const codes = units.flatMap((line) => line.codes ?? []);
  return {
    lines: units.map(lineOf),
    walletTotal: walletTotalOf(draft, units),
    codes: codes.length > 0 ? codes : undefined,
  };
}
