import type { CommandType } from '../../contract/commands.js';
import type { KeyScope } from '../../contract/declare.js';
import type { Manifest } from '../../contract/plugins.js';
import type { ReadName, View } from '../../contract/reads.js';
import type { QueueState } from '../../queue/backlog.js';
import type { FollowerStatus } from '../../store/followers.js';

/* What the console's own routes answer. The page takes only types from the contract, and this file takes nothing else. */

export type { FailedJob } from '../../queue/failed-jobs.js';
export type { ArchiveStatus } from '../../store/archive/status.js';
export type { Figures } from '../metrics/figures.js';
export type { Span, Takings } from '../metrics/takings.js';

export type AccountLine = View<'order'>['lines'][number] & {
  fulfilled: number;
  amount: number;
};

/** An order's units and money, over all its refunds. `total` is `refunded` and `remaining` together. */
export interface Account {
  lines: AccountLine[];
  refundedLines: AccountLine[];
  total: number;
  refunded: number;
  remaining: number;
  /** The part of its present lines that no wallet pays. */
  due: number;
}

// prettier-ignore
export const SALE_STATES = [
  'open', 'taking entries', 'not started', 'paused', 'all held', 'sold out', 'no stock', 'ended', 'cancelled',
] as const;
export type SaleState = (typeof SALE_STATES)[number];

/** A view of the contract, with what the console adds to it. */
export type Shown<R extends ReadName> = View<R> &
  (R extends 'order' | 'orders' ? { account: Account } : R extends 'sale' | 'sales' ? { state: SaleState } : unknown);

export type Selling = Shown<'sale'> & { newOrders: number };

/** Seats by row. Those that have no row come as one. */
export type SeatMap = { row?: string; seats: (Omit<View<'seats'>, 'row'> & { place?: number })[] }[];

export type FoundSeat = View<'seats'> & { quotaId: string };

export interface FoundVoucher {
  promotionId: string;
  uses: number;
}

export interface Fee {
  basisPoints: number;
  userId: string;
}

/** It has only the tables that are readable. */
export type Plugin = Pick<Manifest, 'name' | 'version' | 'commands' | 'tables'>;

/** What is kept of a rejection beside its result. */
export interface Rejection {
  at: string;
  userId?: string;
}

export interface Session {
  /** Those that the key opens. */
  shops: string[];
  caller?: string;
  /** Whether it is the key that may add and remove shops. */
  isMain: boolean;
  scopes: readonly KeyScope[];
  /** Those that the key may send. */
  commands: CommandType[];
  /** The built-in types of event. Any other is a plug-in's. */
  events: string[];
  /** What each reason for a rejection means. */
  meanings: Record<string, string>;
  currency?: string;
  decimals?: number;
}

export interface Status extends QueueState {
  /** By Redis's clock, which is the one that commands are judged by. */
  nowMs: number;
  queuePaused: boolean;
  /** What stops the shop though Redis answers. */
  problem?: string;
}

export interface Health {
  version: string;
  uptimeMs: number;
  /** `maxBytes` is 0 without a limit. */
  memory: { usedBytes: number; maxBytes: number };
  appendOnly: boolean;
  /** How many replicas must acknowledge a write. */
  replicasNeeded: number;
  replicas: { name: string; online: boolean; behindBytes: number; silentMs: number }[];
  followers: FollowerStatus[];
  /** The first few raffles whose entries have closed, and that await their draw. */
  undrawn: string[];
  /** The first few of the plug-ins' timers and hooks that fail, and are being tried again. */
  failingTimers: { plugin: string; key: string; times: number; message: string }[];
}
