import type { Redis } from 'ioredis';
import type { Address } from './address.js';

export interface Placement {
  primary: Address;
  /** Of two placements that differ, the one with the higher epoch is the newer. */
  epoch: number;
  /** How many replicas could be promoted in the primary's place. */
  replicas: number;
  /** A failover away from this primary may be under way. */
  contested: boolean;
}

/** What one sentinel or cluster node believes. */
export interface Report {
  /** Who says so. One server may be known by several addresses. */
  author: string;
  /** How many must agree before a failover is ruled out. */
  quorum: number;
  peers: Address[];
  placementOf(shop: string): Placement | undefined;
}

type Fields = Record<string, string>;

const fieldsOf = (flat: string[]): Fields =>
  Object.fromEntries(flat.flatMap((name, i) => (i % 2 ? [] : [[name, flat[i + 1]!]])));

export async function sentinelReport(redis: Redis, name: string): Promise<Report> {
  const ask = <T>(...args: string[]) => redis.call('SENTINEL', ...args) as Promise<T>;
  const [author, watched, [host, port], others] = await Promise.all([
    ask<string>('MYID'),
    ask<string[]>('MASTER', name).then(fieldsOf),
    // This names a promoted replica at once, and MASTER only when the failover has ended.
    ask<[string, string]>('GET-MASTER-ADDR-BY-NAME', name),
    ask<string[][]>('SENTINELS', name),
  ]);
  const placement = {
    primary: { host, port: Number(port) },
    epoch: Number(watched['config-epoch']),
    replicas: Number(watched['num-slaves']),
    contested: watched.ip === host && watched.port === port && /o_down|failover_in_progress/.test(watched.flags!),
  };
  const peers = others.map(fieldsOf).map((peer) => ({ host: peer.ip!, port: Number(peer.port) }));
  return { author, quorum: Math.floor((peers.length + 1) / 2) + 1, peers, placementOf: () => placement };
}

/** CRC-16/XMODEM of the hash tag, which is the shop's name. */
function slotOf(shop: string): number {
  let crc = 0;
  for (const byte of Buffer.from(shop)) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return crc % 16_384;
}

function parseNode(line: string, askedHost: string) {
  const [id = '', endpoint = '', flags = '', primaryId, , , epoch, , ...slots] = line.split(' ');
  const [, ip, port, hostname] = /^(.*):(\d+)@\d+,?([^,]*)/.exec(endpoint) ?? [];
  // A node that has met no other does not know its own address.
  const address = { host: hostname || ip || askedHost, port: Number(port) };
  const ranges = slots.filter((range) => !range.startsWith('[')).map((range) => range.split('-').map(Number));
  const owns = (slot: number) => ranges.some(([from, to = from]) => from! <= slot && slot <= to!);
  return { id, address, flags: flags.split(','), primaryId, epoch: Number(epoch), owns };
}

export async function clusterReport(redis: Redis): Promise<Report> {
  const lines = ((await redis.cluster('NODES')) as string).trim().split('\n');
  const nodes = lines.map((line) => parseNode(line, redis.options.host!));
  return {
    author: nodes.find(({ flags }) => flags.includes('myself'))!.id,
    // A primary that is cut off from the majority stops taking writes by itself.
    quorum: 1,
    peers: nodes.map(({ address }) => address).filter(({ port }) => port > 0),
    placementOf(shop) {
      const slot = slotOf(shop);
      const owner = nodes.find((node) => node.owns(slot));
      if (!owner) return undefined;
      const replicas = nodes.filter(({ primaryId }) => primaryId === owner.id).length;
      return { primary: owner.address, epoch: owner.epoch, replicas, contested: owner.flags.includes('fail') };
    },
  };
}
