import type { Redis } from 'ioredis';
import { formatAddress } from './address.js';
import { readInfo } from './info.js';

/** A replica as its primary lists it. A backup tool that asks for a snapshot is listed too. */
export interface Attached {
  address: string;
  hasPort: boolean;
  online: boolean;
  /** How much of the primary's stream it has acknowledged. */
  offset: number;
  /** Seconds since it last acknowledged, or else since it came online. */
  lag: number;
}

/** Whether it is surely a replica. A backup tool gives no port, and never acknowledges anything. */
export const isProven = ({ hasPort, offset }: Attached) => hasPort || offset > 0;

/** A replica as the sentinels or the cluster know it. */
export interface Candidate {
  id: string;
  addresses: string[];
  /** Its own settings rule out its promotion. */
  barred: boolean;
  /** An election would pass it over. Undefined from an observer that cannot tell. */
  down: boolean | undefined;
}

/** The primary's offset and its replicas. Throws if this server is not a primary. */
export async function readReplicas(redis: Redis): Promise<{ offset: number; attached: Attached[] }> {
  const info = await readInfo(redis, 'replication');
  if (info.role !== 'master') throw new Error('it is a read-only replica');
  const attached = Object.entries(info)
    .filter(([name]) => /^slave\d+$/.test(name))
    .map(([, line]) => {
      const pairs = line!.split(',').map((pair) => pair.split('='));
      const { ip = '', port, state, offset, lag } = Object.fromEntries(pairs) as Record<string, string | undefined>;
      return {
        address: formatAddress({ host: ip, port: Number(port) }),
        hasPort: Number(port) > 0,
        online: state === 'online',
        offset: Number(offset),
        lag: Number(lag),
      };
    });
  return { offset: Number(info.master_repl_offset), attached };
}

/** Joins what several observers say. Any sentinel may lead an election, so a replica is out only if all agree. */
export function mergeCandidates(views: Candidate[]): Candidate[] {
  const merged: Candidate[] = [];
  for (const view of views) {
    const same = merged.find(({ id, addresses }) => id === view.id || addresses.includes(view.addresses[0]!));
    if (!same) merged.push({ ...view });
    else {
      same.addresses = [...new Set([...same.addresses, ...view.addresses])];
      same.barred &&= view.barred;
      same.down = (same.down ?? view.down) && (view.down ?? same.down);
    }
  }
  return merged;
}

/** Those that could be promoted. If all are down they all count, since the first to come back would be. */
export function electable(candidates: Candidate[]): Candidate[] {
  const eligible = candidates.filter(({ barred }) => !barred);
  const up = eligible.filter(({ down }) => !down);
  return up.length > 0 ? up : eligible;
}

export interface KnownReplicas {
  candidates: Candidate[];
  attached: Attached[];
  /** Addresses by which a primary has been seen to list a candidate. */
  recognised: ReadonlySet<string>;
}

/**
 * The addresses of the replicas that must hold a write and do not: the `required` candidates, and every connected
 * replica that is no candidate, since an operator or a sentinel that finds it may yet promote it.
 */
export function lacking(known: KnownReplicas, required: Candidate[], holds: (replica: Attached) => boolean): string[] {
  const { candidates, attached, recognised } = known;
  const listings = ({ addresses }: Candidate) => attached.filter(({ address }) => addresses.includes(address));
  const isUnmatched = (candidate: Candidate) =>
    listings(candidate).length === 0 && !candidate.addresses.some((address) => recognised.has(address));
  const strangers = attached.filter(
    ({ address, online }) => online && !candidates.some(({ addresses }) => addresses.includes(address)),
  );

  // Behind NAT or host names the primary lists a candidate by another address, and they can only be counted.
  const unmatched = candidates.filter(isUnmatched);
  const couldAnswer = unmatched.filter((candidate) => !candidate.down || required.includes(candidate));
  const counted = strangers.filter((replica) => replica.hasPort && holds(replica)).length >= couldAnswer.length;
  const behind = required.filter((candidate) => (isUnmatched(candidate) ? !counted : !listings(candidate).some(holds)));
  const late = strangers.filter((replica) => !holds(replica));
  const excused = unmatched.filter((candidate) => !required.includes(candidate));
  return [
    ...behind.map(({ addresses }) => addresses[0]!),
    ...(late.length > excused.length ? late.map(({ address }) => address) : []),
  ];
}
