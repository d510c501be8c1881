import type { ShopEvent } from '../../contract/events.js';
import { account, type Audit, counter, fact, firstOf, quote } from '../../store/audit/declare.js';
import type { Partition } from '../../store/audit/snapshot.js';
import { pair } from '../../store/codecs.js';
import { allSeats, freeSeats, parseSeatEntry, type Seat, seatEntry, seats } from './seats.js';

const nameOf = ([quotaId, seat]: string[]) => `Seat ${quote(seat)} of quota ${quote(quotaId)}`;

export const seatCount = counter('seats', ([id]) => `Quota ${quote(id)}: stock`, 'its count of seats');
export const prunedSeats = counter(
  'seats',
  ([id]) => `Quota ${quote(id)}: what its pruned orders bought`,
  'the seats that are sold to no order',
);

/* By quota and seat: its position in the table and in each index. */
const [inTable, inAll, inFree] = [fact(), fact(), fact()];
/** No event tells a position. */
const ANYWHERE = '';
const soldAndPruned = fact();
/** An entry is the quota, the seat, its state and its order. */
const takers = account('seats', (entry, surplus) => {
  const [, , state, orderId] = entry;
  return surplus > 0
    ? `${nameOf(entry)} is ${state} for order ${quote(orderId)}, which does not say so`
    : `${nameOf(entry)} is not ${state} for order ${quote(orderId)}, which says that it is`;
});

/** A seat that an order holds or has bought. */
export interface TakenSeat extends Pick<Seat, 'state' | 'orderId'> {
  /** The quota and the seat. */
  key: string;
}

const entryOf = ({ key, state, orderId }: TakenSeat) => `${key}\t${state}\t${orderId}`;

export const expectSeat = ({ ledger }: Audit, seat: TakenSeat) => ledger.expected(takers, entryOf(seat));

/** An event has given a seat to its order, or freed it. */
export function setSeatTaken({ snapshot }: Audit, seat: TakenSeat, taken: boolean): void {
  snapshot.set(takers, seat.key, taken ? entryOf(seat) : null);
  snapshot.set(inFree, seat.key, taken ? null : ANYWHERE);
}

export function applySeatEvent({ snapshot }: Audit, event: ShopEvent): void {
  if (event.type !== 'seats.added' && event.type !== 'seats.removed') return;
  const added = event.type === 'seats.added';
  for (const seat of event.seats) {
    for (const kind of [inTable, inAll, inFree]) snapshot.set(kind, pair(event.quotaId, seat), added ? ANYWHERE : null);
  }
  snapshot.moved(seatCount, event.quotaId, added ? event.seats.length : -event.seats.length, event);
}

export async function scanSeats({ source, snapshot, findings, checked }: Audit<'seats'>): Promise<void> {
  await source.scan(seats, (key, stored) => {
    checked.seats++;
    const seat = findings.decode('A seat of quota', firstOf(key), () => seats.codec.decode(stored));
    if (!seat) return;
    snapshot.saw(inTable, key, String(seat.position));
    if (seat.state === 'sold' && !seat.orderId) snapshot.saw(soldAndPruned, key);
    else if (seat.state !== 'free' || seat.orderId) snapshot.saw(takers, key, entryOf({ key, ...seat }));
  });
  for (const [index, kind] of [
    [allSeats, inAll],
    [freeSeats, inFree],
  ] as const) {
    await source.scan(index, (entry, score) => {
      const { quotaId, position, seat } = parseSeatEntry(entry);
      const sound = score === '0' && entry === seatEntry(quotaId, position, seat);
      if (sound) snapshot.saw(kind, pair(quotaId, seat), String(position));
      else findings.damaged('An index of the seats of quota', quotaId);
    });
  }
}

export function reconcileSeats({ ledger, findings }: Audit, partition: Partition): void {
  const known = partition.of(inTable);
  const isFree = (key: string) => !partition.of(takers).has(key) && !partition.of(soldAndPruned).has(key);
  const report = (key: string, problem: string) => findings.add('seats', `${nameOf(key.split('\t'))} ${problem}`);

  for (const key of known.keys()) ledger.expected(seatCount, firstOf(key));
  partition.each(soldAndPruned, (key) => ledger.expected(prunedSeats, firstOf(key)));
  for (const [kind, name, belongs] of [
    [inAll, 'seats', () => true],
    [inFree, 'free seats', isFree],
  ] as const) {
    for (const key of known.keys()) {
      if (belongs(key) && !partition.of(kind).has(key)) report(key, `is missing from the index of ${name}`);
    }
    partition.each(kind, (key, position) => {
      const [own] = known.get(key) ?? [];
      const inPlace = own !== undefined && (own === position || own === ANYWHERE || position === ANYWHERE);
      if (!inPlace || !belongs(key)) report(key, `has a stray entry in the index of ${name}`);
    });
  }
}
