export const DEFAULT_SHOP = 'main';

/** The stored layout that this code writes. Code of an earlier format cannot even read it. */
export const FORMAT = 3;
/** Rises with each addition that an earlier worker, prune or audit could mishandle. Readers ignore it. */
export const REVISION = 2;
/** What a shop has for its format while it is being removed. No version accepts it. */
export const REMOVED = 'removed';

/** A shop's name is part of queue names, key patterns, URLs and metric labels, so it is kept plain. */
export const SHOP_NAME = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$/;
export const SHOP_NAME_RULE = 'up to 64 letters, digits, "_", "." or "-", starting with a letter or digit';

export const DEFAULT_CACHE_MB = 128;

/** BullMQ's own. */
export const DEFAULT_QUEUE_PREFIX = 'bull';

export const queueName = (shop: string) => `stockade-{${shop}}`;

/** A shop's keys, but for its tables, which name their own. Names that end in a colon are prefixes. */
export function keysOf(shop: string) {
  const prefix = `stockade:{${shop}}:`;
  return {
    /** What every key of the shop begins with. */
    prefix,

    /** The stored format. */
    format: `${prefix}format`,
    /** The stored revision. */
    revision: `${prefix}revision`,

    /** The last event's cursor, the count of commits and a random value: the guard of every commit. */
    head: `${prefix}head`,
    /** How many milliseconds the shop's clock is ahead of Redis's. Only a test service sets it. */
    clock: `${prefix}clock`,
    /** The cursor of the last event that was pruned. */
    prunedTo: `${prefix}pruned-to`,
    /** How far the conversion from an earlier format is, for as long as it lasts. */
    converting: `${prefix}converting`,
    /** The ids of the grants that `stockade import` has made. It outlives their results. */
    imported: `${prefix}imported`,

    /** A lease: the worker that takes the jobs and does the upkeep. */
    lead: `${prefix}lead`,
    /** A lease: the engine that commits next, having lost a race. Its commit gives it up. */
    turn: `${prefix}turn`,
    /** A lease: the `lock` strategy's own. */
    lock: `${prefix}lock`,

    /** While the shop is being removed: its archive was found, and may since have been deleted. */
    archiveFound: `${prefix}archive-found`,

    /** Written before a WAIT, so that the replicas have something to acknowledge. */
    fence: `${prefix}fence`,
    /** Whether the primary has ever had a replica, and each running service's durability policy. */
    replicated: `${prefix}replicated`,
    /** The lowest backlog limit of the running services. */
    admission: `${prefix}admission`,
    /** BullMQ's prefix, for clients. */
    queuePrefix: `${prefix}queue-prefix`,
    /** The workers that are present. */
    workers: `${prefix}workers`,
    /** What Redis was found to have lost. The shop is stopped while it is set. */
    loss: `${prefix}loss`,
    /** When a loss was last accepted. */
    lossAccepted: `${prefix}loss-accepted`,
    /** The console's live figures. */
    stats: `${prefix}stats:`,
    /** A publish-subscribe channel per client. */
    replies: `${prefix}replies:`,
    /** The channel on which an audit hears each commit. */
    commits: `${prefix}replies:commits`,
  };
}

export type Keys = ReturnType<typeof keysOf>;

export const STRATEGY_NAMES = ['script', 'watch', 'lock'] as const;
export type StrategyName = (typeof STRATEGY_NAMES)[number];
