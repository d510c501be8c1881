import { limits } from '../../contract/limits.js';
import { id } from '../../contract/values.js';
import { pair } from '../../store/ids.js';
import { readRows } from '../../store/read.js';
import { removedSeats, seatNames, seats } from '../../tables/quotas.js';
import type { Destination } from './destination.js';
import type { Entry } from './lists.js';
import { quoted } from './report.js';

/* Seats of a row are neighbours in the order in which they were added, and that order cannot be changed later. */

const NUMBERED = /^(.*?)(\d{1,9})$/s;

/** What comes before a seat's number, and that number. */
function partsOf({ value }: Entry) {
  const [, stem = value, digits] = NUMBERED.exec(value) ?? [];
  return { stem, number: Number(digits) };
}

const stepsOf = (numbers: number[]) => numbers.slice(1).map((number, i) => number - numbers[i]!);
const runsOneWay = (numbers: number[]) => new Set(stepsOf(numbers).map(Math.sign)).size <= 1;

/** As chairs are numbered: up, down, or with the odd numbers on one side and the even ones on the other. */
function isInOrder(numbers: number[]): boolean {
  const sides = [0, 1].map((parity) => numbers.filter((number) => number % 2 === parity));
  return runsOneWay(numbers) || (stepsOf(numbers).filter((step) => step % 2).length <= 1 && sides.every(runsOneWay));
}

/** The rows of a file's seats. It works out which seat each line adds, and to which row. */
export class SeatPlan {
  private readonly rows = new Map<string, Entry[]>();
  private readonly spellings = new Map<string, string>();
  private hasSections = false;
  /** By line, where that is not what the line says. */
  readonly changed = new Map<number, Entry>();

  constructor(private readonly destination: Destination) {}

  /** Rows that differ only in case are one, and are written as they first were. */
  spelling(row: string): string {
    const folded = row.toLowerCase().toUpperCase();
    if (!this.spellings.has(folded)) this.spellings.set(folded, row);
    return this.spellings.get(folded)!;
  }

  add(entry: Entry, hasSection: boolean): void {
    if (entry.row === undefined) {
      if (this.rows.size > 0) this.note('Seats with an empty row have no neighbours', `line ${entry.at}`);
      return;
    }
    if (this.hasSections && !hasSection)
      this.note('Seats with an empty section are no neighbours of those with one', `line ${entry.at}`);
    this.hasSections ||= hasSection;
    const key = pair(entry.ownerId, entry.row);
    if (!this.rows.get(key)?.push(entry)) this.rows.set(key, [entry]);
  }

  async settle(): Promise<void> {
    if (this.rows.size === 0) return;
    const keyOf = ({ ownerId, value }: Entry) => pair(ownerId, value);
    const all = [...this.rows.values()].flat().map(keyOf);
    // In this order, so that a seat which another run adds meanwhile is found in its row.
    const [present, removed, stored] = await this.destination.reader.read(
      async (redis, keys) =>
        [
          await readRows(redis, keys, seats, all),
          await readRows(redis, keys, removedSeats, all),
          await readRows(redis, keys, seatNames, this.rows.keys()),
        ] as const,
    );

    for (const [key, inFile] of this.rows) {
      const names = stored.get(key)?.seats ?? [];
      const inRow = new Set(names);
      const ordered = this.inOrder(inFile);
      const isNew = (entry: Entry) =>
        !inRow.has(entry.value) && !present.has(keyOf(entry)) && !removed.has(keyOf(entry));
      const joining = this.joining(ordered, names, isNew);
      ordered.forEach((entry, i) => {
        const place = `row ${quoted(entry.row!)}`;
        const isLoose = isNew(entry) && !joining.has(entry);
        if (isLoose) this.note('Without a row, since seats can only be added at the end of theirs', `line ${entry.at}`);
        if (present.has(keyOf(entry)) && !inRow.has(entry.value))
          this.note('Seats that the quota has already keep the row that they have, or stay without one', place);
        if (isLoose || entry !== inFile[i])
          this.changed.set(inFile[i]!.at, isLoose ? { ...entry, row: undefined } : entry);
      });
      this.checkRow(
        inFile[0]!,
        [...joining][Math.max(limits.seatsPerRow - names.length, 0)],
        names.length + joining.size,
      );
    }
  }

  /** A file that is shuffled, or sorted as text, would put A10 next to A1. */
  private inOrder(entries: Entry[]): Entry[] {
    const place = `row ${quoted(entries[0]!.row!)}`;
    let parts = entries.map((entry) => ({ entry, ...partsOf(entry) }));
    if (parts.some(({ number }) => Number.isNaN(number))) return entries;
    const isAlike = parts.every(({ stem }) => stem === parts[0]!.stem);
    if (isAlike && !isInOrder(parts.map(({ number }) => number))) {
      parts = parts.sort((a, b) => a.number - b.number);
      this.note('Put the seats in the order of their numbers', place);
    }
    const steps = stepsOf(parts.map(({ number }) => number)).map(Math.abs);
    const usual = steps.toSorted((a, b) => a - b)[steps.length >> 1]!;
    if (!isAlike || steps.some((step) => step > usual))
      this.note(
        'Taken for neighbours though their names jump, so if an aisle is there, give each side its own row',
        place,
      );
    return parts.map(({ entry }) => entry);
  }

  /** The new seats that go at the end of a row which has `names`, and so get the neighbour that the file gives them. */
  private joining(entries: Entry[], names: readonly string[], isNew: (entry: Entry) => boolean): Set<Entry> {
    const inFile = new Set(entries.map(({ value }) => value));
    // A file that has none of the row's seats continues it.
    let last = names.some((name) => inFile.has(name)) ? names.at(-1) : undefined;
    return new Set(
      entries.filter((entry, i) => {
        // A removed seat has an empty name, and is nobody's neighbour.
        const joins = isNew(entry) && (!last || last === entries[i - 1]?.value);
        if (joins) last = entry.value;
        return joins;
      }),
    );
  }

  private checkRow({ at, row }: Entry, firstTooMany: Entry | undefined, size: number): void {
    const { report } = this.destination;
    if (!id.safeParse(row).success)
      report.problem(at, `the section and row together are longer than ${limits.idCharacters} characters`);
    const limit = `and a row may have ${limits.seatsPerRow}: split it, or write ="" for seats that are in no row`;
    if (firstTooMany) report.problem(firstTooMany.at, `row ${quoted(row!)} would have ${size} seats, ${limit}`);
  }

  private note(text: string, place: string): void {
    this.destination.report.note(text, place);
  }
}
