/*
 * What can be asked of a shop's archive, of PostgreSQL itself or of a service that has it. The archive is one sorted
 * list of cells. A cell is a row or an index entry, under the name of its Redis key, a tab, and its own key.
 */

/** The last move that a shop has made. It names the shop's archive, and which of the cells there are the shop's. */
export interface ArchivePosition {
  /** The same for all of a shop's moves. It only tells a foreign archive from an older one. */
  archiveId: string;
  tag: string;
  number: number;
}

/** The first `count` cells from one key up to, but without, another. */
export type CellRange = [from: string, to: string, count: number];
export type Cell = [key: string, value: string];

export interface ArchiveQuery {
  position: ArchivePosition;
  ranges: CellRange[];
  backwards?: boolean | undefined;
  /** The answer ends with the cell whose value reaches so many bytes in all, and leaves out the later ranges. */
  bytes: number;
}

export interface ArchiveSource {
  /** The cells of each range. It throws if the archive is away, or is not the one of that position. */
  read(query: ArchiveQuery): Promise<Cell[][]>;
}

/** Redis shares its channels among its databases. */
export const archiveChannel = (db = 0) => `stockade:archive:${db}`;

/** Published on that channel for every service to answer, or on the channel of one. */
export interface ArchiveRequest {
  id: number;
  replyTo: string;
  shop: string;
  query: ArchiveQuery;
}

/** `from` is the channel of the service. */
export type ArchiveReply = { id: number; from: string } & ({ cells: Cell[][] } | { problem: string });
